// Bundles app/ into one HTML file: node bundle.js NPM WORK_FOLDER OUTPUT DEPFILE
// Packages are installed in WORK_FOLDER, so the source tree stays clean.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { fileURLToPath } from "node:url";

const source = fileURLToPath(new URL(".", import.meta.url));
const [npm = "", folder = "", output = "", depfile = ""] = process.argv.slice(2);
const work = path.resolve(folder);

/** @param {string[]} parts */
const read = (...parts) => fs.readFileSync(path.join(...parts), "utf8");

function install() {
  const lock = read(source, "package-lock.json");
  const stamp = path.join(work, "node_modules", ".installed");
  if (fs.existsSync(stamp) && read(stamp) === lock) return;
  fs.mkdirSync(work, { recursive: true });
  for (const name of ["package.json", "package-lock.json"]) fs.writeFileSync(path.join(work, name), read(source, name));
  const flags = ["--omit=dev", "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline", "--loglevel=error"];
  if (spawnSync(npm, ["ci", ...flags], { cwd: work, stdio: ["ignore", "ignore", "inherit"] }).status !== 0) {
    console.error("npm could not install the viewer's packages. To build without it, configure -Dviewer=disabled.");
    process.exit(1);
  }
  fs.writeFileSync(stamp, lock);
}

/** Takes packages from the work folder, even where the linter has put others beside the sources.
 * @type {import("esbuild").Plugin} */
const installedPackages = {
  name: "installed-packages",
  setup(build) {
    build.onResolve({ filter: /^[^./]/ }, ({ path: name, kind, resolveDir }) =>
      resolveDir.startsWith(work) ? undefined : build.resolve(name, { kind, resolveDir: work }),
    );
  },
};

/** The licences of the packages that `files` belong to, as a comment.
 * @param {string[]} files */
function notices(files) {
  const names = new Set(files.flatMap((file) => /.*node_modules\/((?:@[^/]+\/)?[^/]+)\//.exec(file)?.[1] ?? []));
  // dagre's own bundle holds this one.
  names.add("@dagrejs/graphlib");
  const texts = [...names].sort().map((name) => `${name}\n\n${read(work, "node_modules", name, "LICENSE").trim()}`);
  return `/*! This script includes the following libraries.\n\n${texts.join("\n\n---\n\n").replaceAll("\r", "")}\n*/\n`;
}

/** @param {string} script
 * @param {string} style */
function page(script, style) {
  if (/<!--|<\/script|<\/style|@DATA@/i.test(script + style)) throw new Error("the bundle cannot be inlined in HTML");
  /** @param {string} text */
  const hash = (text) => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
  const policy =
    `default-src 'none'; script-src ${hash(script)}; style-src ${hash(style)}; img-src data:; ` +
    "base-uri 'none'; form-action 'none'";
  const parts = new Map([
    ["@POLICY@", policy],
    ["@STYLE@", style],
    ["@SCRIPT@", script],
  ]);
  return read(source, "page.html").replace(/@[A-Z]+@/g, (marker) => parts.get(marker) ?? marker);
}

install();
/** @type {(name: "esbuild") => typeof import("esbuild")} */
const load = createRequire(path.join(work, "package.json"));
const { outputFiles, metafile } = await load("esbuild").build({
  entryPoints: [path.join(source, "app", "main.ts")],
  outdir: work,
  bundle: true,
  minify: true,
  format: "iife",
  target: "es2022",
  legalComments: "none",
  metafile: true,
  write: false,
  plugins: [installedPackages],
});
/** @param {string} extension */
const bundled = (extension) => outputFiles.find((file) => file.path.endsWith(extension))?.text ?? "";
const inputs = Object.keys(metafile.inputs);
fs.writeFileSync(output, page(notices(inputs) + bundled(".js"), bundled(".css")));
const words = [`${output}:`, ...inputs.filter((file) => !file.includes("node_modules/"))];
fs.writeFileSync(depfile, words.map((word) => word.replaceAll(" ", "\\ ")).join(" ") + "\n");
