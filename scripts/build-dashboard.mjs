// Bundles the dashboard, with its libraries, into the files that the controller serves.
import { readFileSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';

const BUNDLED_LIBRARIES = ['preact', 'uplot'];
const [outdir = 'dist/dashboard'] = process.argv.slice(2);

await build({
  entryPoints: ['main.tsx', 'style.css', 'index.html', 'icon.svg'].map((name) => `src/dashboard/${name}`),
  outdir,
  bundle: true,
  minify: true,
  format: 'esm',
  target: 'es2023',
  loader: { '.html': 'copy', '.svg': 'copy' },
  logLevel: 'warning',
});

const notices = BUNDLED_LIBRARIES.map(
  (name) => `${name}\n\n${readFileSync(`node_modules/${name}/LICENSE`, 'utf8')}`,
);
writeFileSync(`${outdir}/licenses.txt`, notices.join('\n'));
