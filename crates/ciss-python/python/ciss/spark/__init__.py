"""CISS tables as a Spark data source.

ciss.spark.register(spark)
df.write.format("ciss").option("table", "ledger").mode("append").save("books")
spark.read.format("ciss").option("table", "ledger").load("books")
"""

from pyspark.sql import SparkSession
from pyspark.sql.datasource import DataSource, DataSourceArrowWriter, DataSourceReader
from pyspark.sql.types import StructType

from ._reader import Reader, table_schema
from ._writer import Writer

__all__ = ["CissDataSource", "register"]


class CissDataSource(DataSource):
    """The format `ciss`. The driver and every executor need this package, and the same view of the database."""

    @classmethod
    def name(cls) -> str:
        return "ciss"

    def schema(self) -> StructType:
        return table_schema(self.options)

    def reader(self, schema: StructType) -> DataSourceReader:
        if self.options.get("push_filters", "false").lower() != "true":
            return Reader(self.options, schema)
        # Spark 4.0 has no filters to import.
        from ._pushdown import PushingReader

        return PushingReader(self.options, schema)

    def writer(self, schema: StructType, overwrite: bool) -> DataSourceArrowWriter:
        return Writer(self.options, schema, overwrite)


def register(spark: SparkSession) -> None:
    """Make the format `ciss` known to a session, and let it push filters down to Python data sources."""
    spark.conf.set("spark.sql.python.filterPushdown.enabled", "true")
    spark.dataSource.register(CissDataSource)
