// Runs the WebAssembly build of Perfetto's trace processor, which its web interface loads as a worker.
// Usage: node trace_processor.js FOLDER_OF_THE_BUILD < requests > replies
const fs = require('fs');
const path = require('path');
const vm = require('vm');

const folder = process.argv[2];

class FileRequest {
  open(method, name) { this.name = name; }
  send() { this.response = fs.readFileSync(path.join(folder, path.basename(this.name))); }
}

const worker = vm.createContext({
  WorkerGlobalScope: class {},
  XMLHttpRequest: FileRequest,
  console: new console.Console(process.stderr),
  location: {href: 'file:///'},
  crypto: require('crypto').webcrypto,
  ...{TextDecoder, URL, performance, setTimeout, clearTimeout},
});
vm.runInContext('self = globalThis', worker);
vm.runInContext(fs.readFileSync(path.join(folder, 'engine_bundle.js'), 'utf8'), worker);

const port = {
  postMessage: (reply) => process.stdout.write(reply)
};
worker.onmessage({data: port});
setImmediate(() => port.onmessage({data: vm.runInContext('Uint8Array', worker).from(fs.readFileSync(0))}));
