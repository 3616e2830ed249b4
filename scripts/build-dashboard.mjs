// Bundles the dashboard with all that it uses, so that a page loads nothing from another site.
import { build } from 'esbuild';

await build({
  entryPoints: ['app.tsx', 'app.css', 'index.html', 'icon.svg'].map((name) => `src/dashboard/${name}`),
  outdir: 'dist/src/dashboard',
  loader: { '.html': 'copy', '.svg': 'copy' },
  bundle: true,
  minify: true,
  format: 'esm',
  logLevel: 'warning',
});
