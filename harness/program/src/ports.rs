//! Choosing the ports that a program is told to listen on.
//!
//! Nothing holds such a port until the program has started, or while it restarts. So it must be one
//! that neither the kernel nor another copy of the program will take in that time.

use crate::launch::LaunchError;
use crate::net::Network;
use socket2::{SockRef, Socket};
use std::io;
use std::net::Shutdown;
use std::ops::Range;

/// Below the node ports, and below those that a kernel hands out by default.
const RANGE: Range<u16> = 20_000..30_000;

/// A port that no other program of any crashloop run is given while this lives.
#[derive(Debug)]
pub(crate) struct Port {
    pub number: u16,
    _claim: Option<Socket>,
}

impl Port {
    /// The one that the user has named.
    pub fn fixed(network: &Network, number: u16) -> Result<Self, LaunchError> {
        match try_listening(network, number) {
            Err(cause) if cause.kind() == io::ErrorKind::AddrInUse => {
                Err(LaunchError::PortInUse(number))
            }
            _ => Ok(Self { number, _claim: claim(number).ok().flatten() }),
        }
    }

    pub fn free(network: &Network) -> io::Result<Self> {
        // A random start makes it unlikely that old connections to the port still linger.
        let start = fastrand::u16(RANGE);
        Self::first_free(network, (start..RANGE.end).chain(RANGE.start..start))
    }

    fn first_free(network: &Network, numbers: impl Iterator<Item = u16>) -> io::Result<Self> {
        for number in numbers {
            match claim(number).and_then(|claim| try_listening(network, number).map(|()| claim)) {
                Ok(claim) => return Ok(Self { number, _claim: claim }),
                Err(cause) if cause.kind() == io::ErrorKind::AddrInUse => {}
                Err(cause) => return Err(cause),
            }
        }
        Err(io::Error::new(io::ErrorKind::AddrInUse, "no port is free"))
    }
}

fn try_listening(network: &Network, number: u16) -> io::Result<()> {
    let listener = network.listen(number)?;
    // Closing is not enough while another thread forks: the fork holds a copy for a moment.
    let _ = SockRef::from(&listener).shutdown(Shutdown::Both);
    Ok(())
}

/// The name of an abstract socket is unique among processes, and leaves no file behind.
#[cfg(target_os = "linux")]
fn claim(number: u16) -> io::Result<Option<Socket>> {
    let socket = Socket::new(socket2::Domain::UNIX, socket2::Type::STREAM, None)?;
    socket.bind(&socket2::SockAddr::unix(format!("\0crashloop-port-{number}"))?)?;
    Ok(Some(socket))
}

#[cfg(not(target_os = "linux"))]
fn claim(_: u16) -> io::Result<Option<Socket>> {
    Ok(None)
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_port_is_given_once_though_nothing_listens_on_it_yet() {
        let network = Network::default();
        let given = Port::free(&network).unwrap();
        assert!(RANGE.contains(&given.number));
        let busy = network.listen(0).unwrap();
        let taken = [given.number, busy.local_addr().unwrap().port()];
        assert!(Port::first_free(&network, taken.into_iter()).is_err());
        network.listen(given.number).unwrap();
    }
}
