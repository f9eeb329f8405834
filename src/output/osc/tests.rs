use std::collections::HashMap;
use std::f32::consts::FRAC_PI_2;
use std::sync::Arc;

use nalgebra::{Isometry3, Point3};

use super::*;
use crate::animate::{Humanoid, mmd, world_from_rests};
use crate::avatar::Avatar;
use crate::body::{Bone, Joint, PerJoint, Skeleton, Tracking};
use crate::motion::Pose;
use crate::output::plain::unity_name;

fn listener() -> (UdpSocket, String) {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.set_read_timeout(Some(std::time::Duration::from_millis(200))).unwrap();
    let address = socket.local_addr().unwrap().to_string();
    (socket, address)
}

/// The numbers of every message that has come, by its name or else its address.
fn heard(socket: &UdpSocket) -> HashMap<String, Vec<f32>> {
    let (mut heard, mut datagram) = (HashMap::new(), [0; 4096]);
    while let Ok(length) = socket.recv(&mut datagram) {
        assert!(length <= 1500);
        let Ok((_, OscPacket::Bundle(bundle))) = rosc::decoder::decode_udp(&datagram[..length]) else { panic!() };
        for packet in bundle.content {
            let OscPacket::Message(OscMessage { addr, args }) = packet else { panic!() };
            let name = args[0].clone().string().unwrap_or(addr);
            heard.insert(
                name,
                args.into_iter().filter_map(|arg| arg.clone().float().or(arg.int().map(|int| int as f32))).collect(),
            );
        }
    }
    heard
}

fn skeleton(tracking: Tracking) -> Skeleton {
    let joints = PerJoint::from_fn(|joint| Point3::new(0.1, 0.2, f64::from(joint as u8)));
    Skeleton { time: 2.5, joints, planted: [false; 2], tracking }
}

/// An A-posed rig with twist bones and without an upper chest, in a random pose.
fn contortion() -> (Arc<Avatar>, Pose) {
    let (avatar, mut random, mut pose) = (mmd::rig(), fastrand::Rng::with_seed(5), Pose::default());
    let humanoid = Humanoid::new(&avatar).unwrap();
    let mut human = humanoid.standing();
    human.hips.x += 1.0;
    human.rotations.0.fill_with(|| UnitQuaternion::new(Vector3::from_fn(|_, _| random.f32() - 0.5)));
    humanoid.to_pose(&human, &mut pose);
    (Arc::new(avatar), pose)
}

#[test]
fn vmc_bones_chain_up_to_the_avatars_joints_at_every_receiver() {
    let ((avatar, pose), [plain, turned]) = (contortion(), [listener(), listener()]);
    let receivers = [plain.1, format!("VNyan+turned@{}", turned.1)].map(|text| text.parse().unwrap());
    Vmc::new(&receivers, avatar.clone()).unwrap().send(&skeleton(Tracking::Lost), &pose);
    let mut moves = Vec::new();
    world_from_rests(&avatar, &pose, &mut moves);
    for (socket, sign) in [(plain.0, 1.0), (turned.0, -1.0)] {
        let heard = heard(&socket);
        assert_eq!((&heard["/VMC/Ext/OK"][..], heard["/VMC/Ext/T"][0]), (&[1.0, 3.0, 0.0, 0.0][..], 2.5));
        let local = |name: &str| {
            let &[x, y, z, i, j, k, w] = &heard.get(name)?[..] else { panic!() };
            Some(Isometry3::from_parts([x, y, z].into(), UnitQuaternion::new_normalize([i, j, k, w].into())))
        };
        for bone in [Bone::LeftHand, Bone::RightFoot, Bone::Head] {
            let chain = std::iter::successors(Some(bone), |bone| bone.parent()).map(unity_name).chain(["root".into()]);
            let found = chain.filter_map(|name| local(&name)).fold(Point3::origin(), |point, local| local * point);
            let node = avatar.humanoid[bone].unwrap();
            let ours = moves[node] * avatar.bones[node].position();
            assert!((found - Point3::new(-ours.x * sign, ours.z, -ours.y * sign)).norm() < 2e-3, "{bone:?}");
        }
    }
}

#[test]
fn vrchat_gets_unitys_axes_and_nothing_while_lost() {
    let (avatar, mut pose, (socket, address)) = (Arc::new(mmd::rig()), Pose::default(), listener());
    let humanoid = Humanoid::new(&avatar).unwrap();
    let mut human = humanoid.standing();
    // A quarter turn to the dancer's left, and then a bow.
    human.rotations[Bone::Hips] =
        UnitQuaternion::new(Vector3::z() * FRAC_PI_2) * UnitQuaternion::new(Vector3::x() * 0.5);
    humanoid.to_pose(&human, &mut pose);
    let mut vrchat = VrChat::new(&address, avatar.clone()).unwrap();
    vrchat.send(&skeleton(Tracking::Lost), &pose);
    assert!(heard(&socket).is_empty());

    vrchat.send(&skeleton(Tracking::OneView), &pose);
    let all = heard(&socket);
    assert_eq!(all.len(), 18);
    assert_eq!(all["/tracking/trackers/2/position"], [-0.1, f32::from(Joint::LeftAnkle as u8), -0.2]);
    let angles = Vector3::from_column_slice(&all["/tracking/trackers/1/rotation"]);
    assert!((angles - Vector3::new(0.5_f32.to_degrees(), -90.0, 0.0)).norm() < 0.01, "{angles}");

    VrChat::new(&format!("basic@{address}"), avatar).unwrap().send(&skeleton(Tracking::Full), &pose);
    assert_eq!(heard(&socket).len(), 8);
}

#[test]
fn addresses_as_people_type_them() {
    for (text, host, port) in
        [("studio", "studio", 7), ("10.0.0.2:80", "10.0.0.2", 80), ("::1", "::1", 7), ("[::1]:80", "::1", 80)]
    {
        assert_eq!(host_and_port(text, 7).unwrap(), (host, port));
    }
    for text in ["", "39539", ":39539", "studio:0", "studio:port", "studio:70000", "unity@studio"] {
        assert!(text.parse::<Receiver>().is_err(), "{text}");
    }
}
