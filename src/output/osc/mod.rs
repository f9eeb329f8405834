//! Live output by OSC over UDP.

mod vmc;
mod vrchat;

use std::io::ErrorKind;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs, UdpSocket};

use anyhow::{Context, Result, ensure};
use nalgebra::{Quaternion, UnitQuaternion, Vector3};
use rosc::{OscMessage, OscPacket, OscType};
use tracing::warn;

pub use vmc::{Receiver, Vmc};
pub use vrchat::VrChat;

/// With its IP and UDP headers, this stays within VMC's 1,500 bytes and one Ethernet frame.
const DATAGRAM_BYTES: usize = 1452;
/// The start of a bundle whose time tag says "at once".
const BUNDLE: &[u8] = b"#bundle\0\0\0\0\0\0\0\0\x01";

/// A vector in Unity's axes: left-handed, with Y up and the avatar facing +Z.
fn unity_vector(vector: Vector3<f32>) -> Vector3<f32> {
    Vector3::new(-vector.x, vector.z, -vector.y)
}

/// A rotation in Unity's axes. Its axis flips, since their handedness differs from ours.
fn unity_rotation(rotation: UnitQuaternion<f32>) -> UnitQuaternion<f32> {
    UnitQuaternion::new_unchecked(Quaternion::from_parts(rotation.w, -unity_vector(rotation.imag())))
}

fn message(address: impl Into<String>, arguments: impl IntoIterator<Item = impl Into<OscType>>) -> OscPacket {
    OscPacket::Message(OscMessage { addr: address.into(), args: arguments.into_iter().map(Into::into).collect() })
}

/// Splits `HOST` or `HOST:PORT`. An IPv6 address takes brackets before a port.
fn host_and_port(address: &str, usual_port: u16) -> Result<(&str, u16)> {
    let (host, port) = match address.rsplit_once(':') {
        Some((host, port)) if !address.ends_with(']') && address.parse::<Ipv6Addr>().is_err() => {
            (host, port.parse().ok().filter(|&port| port > 0).context("the port must be a number from 1 to 65535")?)
        }
        _ => (address, usual_port),
    };
    // Resolvers take a bare number for an address, where the user surely means a port.
    ensure!(!host.bytes().all(|byte| byte.is_ascii_digit()), "write it as HOST:PORT, such as 127.0.0.1:{usual_port}");
    Ok((host.trim_matches(['[', ']']), port))
}

/// The way to one receiver. Sending never waits, and never minds whether the receiver is there.
struct Link {
    socket: UdpSocket,
    target: SocketAddr,
    has_warned: bool,
}

impl Link {
    fn open(address: &str, usual_port: u16) -> Result<Self> {
        let open = || {
            // Receivers listen on IPv4, even where `localhost` means ::1 first.
            let targets = host_and_port(address, usual_port)?.to_socket_addrs()?;
            let target = targets.min_by_key(SocketAddr::is_ipv6).context("the name has no address")?;
            let own: IpAddr = match target.ip() {
                ip if ip.is_loopback() => ip,
                IpAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
                IpAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
            };
            let socket = UdpSocket::bind((own, 0))?;
            socket.set_nonblocking(true)?;
            socket.set_broadcast(target.is_ipv4())?;
            anyhow::Ok(Self { socket, target, has_warned: false })
        };
        open().with_context(|| format!("cannot send to {address}"))
    }

    /// Sends messages in order, in as few bundles as will hold them.
    fn send(&mut self, messages: impl IntoIterator<Item = OscPacket>) {
        let mut datagram = BUNDLE.to_vec();
        for message in messages.into_iter().filter_map(|message| rosc::encoder::encode(&message).ok()) {
            let length = (message.len() as u32).to_be_bytes();
            if datagram.len() + length.len() + message.len() > DATAGRAM_BYTES {
                self.send_datagram(&datagram);
                datagram.truncate(BUNDLE.len());
            }
            datagram.extend(length);
            datagram.extend(message);
        }
        self.send_datagram(&datagram);
    }

    fn send_datagram(&mut self, datagram: &[u8]) {
        if let Err(error) = self.socket.send_to(datagram, self.target)
            && error.kind() != ErrorKind::WouldBlock
            && !std::mem::replace(&mut self.has_warned, true)
        {
            warn!("cannot send to {}: {error}; trying again with every frame", self.target);
        }
    }
}

#[cfg(test)]
mod tests;
