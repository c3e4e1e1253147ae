//! The controller under test.

use futures::future::LocalBoxFuture;
use kube::Client;

/// Starts the controller. The future gives how it ended.
pub(crate) type Controller = Box<dyn Fn(Client) -> LocalBoxFuture<'static, String> + Send + Sync>;
