// The Show tab: the dancer, the avatar, and where the motion goes.

/** @import { Config } from "./types" */
import { call } from "./api.js";
import { ask, attempt, pick, saveAs, tell } from "./dialogs.js";
import { button, element, fileName, input, make, rebuild, say, select } from "./dom.js";
import { bind, change, inTurn, settings, status } from "./show.js";

const VMC_ADDRESS = "127.0.0.1:39539";
const VRCHAT_ADDRESS = "127.0.0.1:9000";

const [program, address] = [select("program"), input("address")];

/** @param {string} name @param {string} where @param {(config: Config) => object} patch What removes it. */
function receiverRow(name, where, patch) {
  const remove = make(
    "button",
    { className: "small", ariaLabel: `Remove ${name}`, onclick: () => change(patch) },
    "Remove",
  );
  return make(
    "li",
    { className: "row" },
    make("p", { className: "file" }, `${name} `, make("span", { className: "hint" }, where)),
    remove,
  );
}

/** @param {Config["output"]} output @returns {Node[]} */
function receiverRows({ vmc, vrchat }) {
  const rows = vmc.map((receiver) => {
    const known = [...program.options].find(({ value }) => receiver.startsWith(`${value}@`));
    const where = known ? receiver.slice(known.value.length + 1) : receiver;
    return receiverRow(known?.text ?? "VMC", where, ({ output }) => ({
      output: { vmc: output.vmc.filter((other) => other !== receiver) },
    }));
  });
  return vrchat ? [...rows, receiverRow("VRChat", vrchat, () => ({ output: { vrchat: null } }))] : rows;
}

function suggestAddress() {
  if (["", VMC_ADDRESS, VRCHAT_ADDRESS].includes(address.value)) {
    address.value = program.value === "vrchat" ? VRCHAT_ADDRESS : VMC_ADDRESS;
  }
}

program.onchange = suggestAddress;
suggestAddress();
element("add-receiver").onsubmit = (event) => {
  event.preventDefault();
  const [preset, where] = [program.value, address.value.trim()];
  if (preset === "vrchat") return change(() => ({ output: { vrchat: where } }));
  // Two streams to one address would fight, so the new one takes the old one's place.
  return change(({ output }) => {
    const others = output.vmc.filter((other) => other.split("@").at(-1) !== where);
    return { output: { vmc: [...others, `${preset}@${where}`] } };
  });
};

button("open-dancer").onclick = async () => {
  const dancer = await pick("Open a dancer", "dancer");
  if (dancer) change(() => ({ dancer, height: null }));
};
button("new-dancer").onclick = async () => {
  const typed = await ask("The new dancer’s height, in metres", "Change the dancer", { placeholder: "1.70" });
  const height = Number(typed.replace(",", "."));
  if (Number.isNaN(height)) tell("Give the height as a number of metres, such as 1.72.", "bad");
  else if (typed) {
    await attempt(async () => {
      await inTurn(() => call("PATCH", "config", { height, dancer: null }));
      // The height alone does not tell a new dancer from the last.
      await call("DELETE", "dancer");
    });
  }
};
button("save-dancer").onclick = async () => {
  const name = await ask("The dancer’s name", "Save", {});
  if (!name) return;
  await attempt(async () => {
    const path = await saveAs("dancer", { name });
    return path && `Saved ${path}`;
  });
};

// A choice of bones belongs to the avatar that it was made for.
button("mannequin").onclick = () => change(() => ({ avatar: null, bones: null }));
button("open-avatar").onclick = async () => {
  const avatar = await pick("Open an avatar", "avatar");
  if (avatar) change(() => ({ avatar, bones: null }));
};

bind(
  select("quality"),
  ({ pose }) => pose.quality,
  (quality) => ({ pose: { quality } }),
);
bind(
  input("smoothing"),
  ({ fusion }) => fusion.smoothing,
  (smoothing) => ({ fusion: { smoothing } }),
);
bind(
  input("plant-feet"),
  ({ fusion }) => fusion.plant_feet,
  (plant_feet) => ({ fusion: { plant_feet } }),
);
bind(
  input("takes"),
  ({ output }) => output.takes,
  (takes) => ({ output: { takes } }),
);
bind(
  input("record-video"),
  ({ output }) => output.record_video,
  (record_video) => ({ output: { record_video } }),
);

settings.watch(({ config }) => {
  rebuild(element("receivers"), config.output, receiverRows);
  button("mannequin").hidden = !config.avatar;
});

status.watch(({ avatar, dancer }) => {
  const config = settings.value?.config;
  const height = dancer?.height ?? config?.height;
  const name = config?.dancer && fileName(config.dancer).replace(/\.toml$/i, "");
  say(element("dancer"), [name, height && `${height.toFixed(2)} m`].filter(Boolean).join(", ") || "Unknown");
  say(element("avatar"), avatar);
  button("save-dancer").disabled = !dancer?.lengths;
});
