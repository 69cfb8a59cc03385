//! One client's connection.

use std::pin::pin;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::watch;
use tokio::time::timeout;

const MAX_HEAD_BYTES: usize = 64 << 10;
const LINGER: Duration = Duration::from_secs(2);

/// Has a new connection send at once, and end if its client takes nothing for too long or vanishes while idle.
pub(crate) fn prepare(stream: &TcpStream, #[allow(unused_variables)] stall: Duration) {
    let _ = stream.set_nodelay(true);
    #[cfg(target_os = "linux")]
    {
        let socket = socket2::SockRef::from(stream);
        let _ = socket.set_tcp_user_timeout(Some(stall));
        let _ = socket.set_tcp_keepalive(&socket2::TcpKeepalive::new().with_time(Duration::from_secs(60)));
    }
}

/// Answers requests until the client leaves or stalls, or the sender of `closing` is dropped.
///
/// This stands in for `axum::serve`, which has no timeouts.
pub(crate) async fn serve(mut stream: TcpStream, router: Router, stall: Duration, mut closing: watch::Receiver<()>) {
    {
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(stall).max_buf_size(MAX_HEAD_BYTES);
        let mut connection = pin!(http.serve_connection(TokioIo::new(&mut stream), TowerToHyperService::new(router)));
        tokio::select! {
            _ = connection.as_mut() => {}
            _ = closing.changed() => {
                connection.as_mut().graceful_shutdown();
                let _ = connection.await;
                return;
            }
        }
    }
    close_gently(stream).await;
}

/// Closes a connection so that a client that is still sending gets its refusal, which a reset would lose.
pub async fn close_gently(mut stream: impl AsyncRead + AsyncWrite + Unpin) {
    let _ = timeout(LINGER, stream.shutdown()).await;
    let _ = timeout(LINGER, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await;
}
