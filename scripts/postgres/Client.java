import java.math.BigDecimal;
import java.sql.*;
import java.util.*;

/** Prints what JDBC says of the table `kinds`, and then the rows of each argument after the URL, eight times over. */
public class Client {
    /** The driver prepares a statement at its fifth execution, and takes binary values from the sixth. */
    static final int EXECUTIONS = 8;

    public static void main(String[] arguments) throws SQLException {
        try (Connection connection = DriverManager.getConnection(arguments[0])) {
            describe(connection.getMetaData());
            connection.setAutoCommit(false);
            connection.setReadOnly(true);
            repeat(connection, "SELECT * FROM public.kinds ORDER BY id");
            repeat(connection,
                "SELECT id FROM kinds WHERE id < ? AND amount = ? AND day = ? AND moment > ? AND \"Note Text\" LIKE ? AND flag = ?",
                3, new BigDecimal("-0.01"), java.sql.Date.valueOf("1969-12-31"), Timestamp.valueOf("1969-12-31 23:59:59"), "x');%", false);
            for (String sql : Arrays.copyOfRange(arguments, 1, arguments.length)) {
                repeat(connection, sql);
            }
            connection.commit();
        }
    }

    static void describe(DatabaseMetaData about) throws SQLException {
        print(about.getSchemas());
        print(about.getTables(null, "public", "%", new String[] {"TABLE", "VIEW"}));
        print(about.getColumns(null, "public", "kinds", "%"));
        print(about.getPrimaryKeys(null, "public", "kinds"));
        print(about.getImportedKeys(null, "public", "kinds"));
        print(about.getIndexInfo(null, "public", "kinds", false, true));
        print(about.getFunctions(null, "public", "%"));
        // Postgres would also list a row type for each table, which CISS lacks.
        print(about.getUDTs(null, "public", "%", new int[] {Types.DISTINCT}));
        about.getTypeInfo().close();
        about.getSQLKeywords();
        System.out.println(about.getMaxColumnNameLength() + " " + about.getDefaultTransactionIsolation());
    }

    static void repeat(Connection connection, String sql, Object... values) throws SQLException {
        try (PreparedStatement statement = connection.prepareStatement(sql)) {
            statement.setFetchSize(3);
            for (int execution = 0; execution < EXECUTIONS; execution++) {
                for (int place = 0; place < values.length; place++) {
                    statement.setObject(place + 1, values[place]);
                }
                print(statement.executeQuery());
            }
        }
    }

    static void print(ResultSet rows) throws SQLException {
        while (rows.next()) {
            StringJoiner line = new StringJoiner("|");
            for (int column = 1; column <= rows.getMetaData().getColumnCount(); column++) {
                Object value = rows.getObject(column);
                line.add(value instanceof BigDecimal decimal ? decimal.toPlainString() : String.valueOf(value));
            }
            System.out.println(line);
        }
    }
}
