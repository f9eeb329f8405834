// Reads duetcap's outputs with other people's libraries, and prints what they find as JSON.
// Joints come in duetcap's axes: X to the avatar's left, Y behind it, Z up.
//
//   node readers.js validate FILE
//   node readers.js vmc AVATAR.vrm FRAMES.json normalised|raw
//   node readers.js vrma AVATAR.vrm MOTION.vrma FRAMES
//   node readers.js vmd MODEL.pmx MOTION.vmd

import { readFileSync } from "node:fs";

import { VRMLoaderPlugin, VRMUtils } from "@pixiv/three-vrm";
import { createVRMAnimationClip, VRMAnimationLoaderPlugin } from "@pixiv/three-vrm-animation";
import validator from "gltf-validator";
import mmd from "mmd-parser";
import { AnimationMixer, Object3D, Quaternion, Texture, Vector3 } from "three";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";

const MMD_UNIT = 0.08;

const buffer = (path) => new Uint8Array(readFileSync(path)).buffer;

function place(node) {
  const { x, y, z } = node.getWorldPosition(new Vector3());
  return [x, -z, y];
}

async function load(path) {
  const loader = new GLTFLoader();
  loader.register((parser) => {
    // Node has no image decoder, and joints need none.
    parser.loadTexture = async () => new Texture();
    return new VRMLoaderPlugin(parser);
  });
  loader.register((parser) => new VRMAnimationLoaderPlugin(parser));
  return (await loader.parseAsync(buffer(path), "")).userData;
}

async function loadVrm(path) {
  const { vrm } = await load(path);
  VRMUtils.rotateVRM0(vrm);
  return vrm;
}

const vrmJoints = (vrm) =>
  Object.fromEntries(Object.entries(vrm.humanoid.rawHumanBones).map(([name, { node }]) => [name, place(node)]));

const commands = {
  async validate(path) {
    const { issues } = await validator.validateBytes(new Uint8Array(buffer(path)), { maxIssues: 0 });
    return issues.messages.filter((message) => message.severity === 0);
  },

  // Like EVMC4U, this applies every position as well as every rotation.
  async vmc(avatar, frames, form) {
    const vrm = await loadVrm(avatar);
    const [sx, sz] = vrm.meta.metaVersion === "0" ? [1, -1] : [-1, 1];
    return JSON.parse(readFileSync(frames, "utf8")).map((bones) => {
      for (const [unityName, [px, py, pz, qx, qy, qz, qw]] of Object.entries(bones)) {
        const name = unityName[0].toLowerCase() + unityName.slice(1);
        const node = form === "raw" ? vrm.humanoid.getRawBoneNode(name) : vrm.humanoid.getNormalizedBoneNode(name);
        node.position.set(sx * px, py, sz * pz);
        node.quaternion.set(-sx * qx, -qy, -sz * qz, qw);
      }
      if (form !== "raw") vrm.humanoid.update();
      return vrmJoints(vrm);
    });
  },

  async vrma(avatar, motion, frames) {
    const vrm = await loadVrm(avatar);
    const clip = createVRMAnimationClip((await load(motion)).vrmAnimations[0], vrm);
    const mixer = new AnimationMixer(vrm.scene);
    mixer.clipAction(clip).play();
    return Array.from({ length: frames - 1 }, (_, frame) => {
      mixer.setTime((clip.duration * frame) / (frames - 1));
      vrm.humanoid.update();
      return vrmJoints(vrm);
    });
  },

  // Forward kinematics with inherited rotations, on a motion that has every key on every frame.
  async vmd(model, motion) {
    const parser = new mmd.Parser();
    const { bones } = parser.parsePmx(buffer(model), true);
    const nodes = bones.map(({ name }) => Object.assign(new Object3D(), { name }));
    const rests = bones.map(({ position, parentIndex }, index) => {
      nodes[parentIndex]?.add(nodes[index]);
      return new Vector3(...position).sub(new Vector3(...(bones[parentIndex]?.position ?? [0, 0, 0])));
    });
    const frames = [];
    for (const key of parser.parseVmd(buffer(motion), true).motions) (frames[key.frameNum] ??= {})[key.boneName] = key;
    return frames.map((keys) => {
      bones.forEach(({ name, grant }, index) => {
        const { position = [0, 0, 0], rotation = [0, 0, 0, 1] } = keys[name] ?? {};
        nodes[index].position.fromArray(position).add(rests[index]).multiplyScalar(MMD_UNIT);
        nodes[index].quaternion.fromArray(rotation);
        if (grant?.affectRotation) {
          const leader = nodes[grant.parentIndex].quaternion.clone();
          const turn = grant.ratio < 0 ? leader.invert() : leader;
          nodes[index].quaternion.multiply(new Quaternion().slerp(turn, Math.abs(grant.ratio)));
        }
      });
      return Object.fromEntries(nodes.map((node) => [node.name, place(node)]));
    });
  },
};

const [command, ...parameters] = process.argv.slice(2);
console.warn = () => {};
process.stdout.write(JSON.stringify(await commands[command](...parameters)));
