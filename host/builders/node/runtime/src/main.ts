// Turns wasm-rquickjs's globals and modules into Node's, where they differ. This runs once, before the snapshot.
//
// The order counts: undici takes hold of the timers and of the dispatcher as it is loaded.

import "./async-context.ts";
import "./timers.ts";
import "./weak-references.ts";
import "./stdio.ts";
import "./process.ts";
import "./copy.ts";
import "./readline.ts";
import "./unsupported.ts";
import "./http-timeouts.ts";
import "./signatures.ts";
import "./zlib.ts";
import "./intl/index.ts";
import "./program.ts";
import "./web.ts";
import { syncBuiltinESMExports } from "node:module";

syncBuiltinESMExports();
