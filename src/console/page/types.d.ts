// What the API sends, as far as the page uses it. docs/console.md describes each call.

export type Point = number[];

export interface CameraSettings {
  source: string;
  name?: string | null;
  mode?: string | null;
  exposure?: number | null;
  rotation?: number;
  mirror?: boolean;
}

export interface Config {
  calibration: string | null;
  dancer: string | null;
  height: number | null;
  avatar: string | null;
  countdown: number;
  repeat: boolean;
  camera: CameraSettings[];
  pose: { quality: string };
  fusion: { smoothing: number; plant_feet: boolean };
  output: { vmc: string[]; vrchat: string | null; takes: string; record_video: boolean };
}

export interface Settings {
  config: Config;
  kinds: ("webcam" | "file" | "stream")[];
  file: string | null;
  unsaved: boolean;
}

export interface Device {
  name: string;
  modes: string[] | null;
}

export interface CameraStatus {
  name: string;
  connected: boolean;
  sees_dancer: boolean;
  size: number[] | null;
  rate: number;
  drop_rate: number;
  quality: string | null;
  fit: number | null;
}

export interface Estimate {
  value: number;
  deviation: number;
}

export interface Verdict {
  grade: string;
  cameras: { name: string; height: Estimate; distance: Estimate; angle: Estimate; time_offset: Estimate }[];
  ray_gap: number;
  tilt_deviation: number;
  scale_deviation: number;
  advice: string[];
  notes: string[];
}

export interface Status {
  tracking: "full" | "one_view" | "lost" | null;
  rate: number;
  latency: number | null;
  cameras: CameraStatus[];
  calibration: { calibrated: boolean; guidance: { message: string; progress: number } | null; verdict: Verdict | null };
  dancer: { height: number | null; lengths: object | null } | null;
  avatar: string;
  recording: string | null;
  held: boolean;
  editing: boolean;
  warnings: { message: string; cure: string }[];
}

export interface View {
  size: number[];
  /** x, y and visibility. */
  keypoints: Record<string, number[]> | null;
}

export interface Avatar {
  revision: number;
  height: number;
  name: string;
  bones: { name: string; parent: number | null; position: Point; humanoid: boolean }[];
  vertices: number;
  parts: { triangles: { start: number; end: number }; colour: number[]; cutoff: number; texture: number | null }[];
  joint_parents: Record<string, string>;
}

export interface Scene {
  avatar: number;
  /** For each bone, a quaternion (x, y, z, w) and a translation. */
  moves: number[][];
  dancer: Record<string, Point> | null;
  cameras: { position: Point; corners: Point[]; mirrored: boolean }[];
}

export interface Pose {
  root?: Point | null;
  rotations: Record<string, number[]>;
}

export interface Keyframes {
  loop: boolean;
  duration: number | null;
  key: (Pose & { time: number; ease?: string })[];
}

export interface Listing {
  folder: string;
  parent: string | null;
  home: string | null;
  left_out: number;
  entries: { name: string; path: string; is_folder: boolean }[];
}
