// As much of gRPC and protocol buffers as the kubelet's plugin APIs need.
'use strict';
const fs = require('node:fs');
const http2 = require('node:http2');
const net = require('node:net');

const varint = (n) => (n < 128 ? [n] : [(n & 127) | 128, ...varint(n >>> 7)]);

/** A message from {field number: value}. A value is true, a string, a message or a list of them. */
function encode(message) {
  const field = (number, value) => {
    if (value === true) return Buffer.from([number << 3, 1]);
    const bytes = typeof value === 'string' ? Buffer.from(value) : encode(value);
    return Buffer.concat([Buffer.from([(number << 3) | 2, ...varint(bytes.length)]), bytes]);
  };
  return Buffer.concat(
    Object.entries(message).flatMap(([n, values]) => [values].flat().map((v) => field(n, v))));
}

/** Every value of one field: numbers, or buffers for strings and messages. */
function field(message, number) {
  let at = 0;
  const next = () => (message[at] < 128 ? message[at++] : (message[at++] & 127) + 128 * next());
  const values = [];
  while (at < message.length) {
    const key = next();
    const size = next();
    const value = (key & 7) === 2 ? message.subarray(at, (at += size)) : size;
    if (key >> 3 === number) values.push(value);
  }
  return values;
}

function frame(message) {
  const body = encode(message);
  const head = Buffer.alloc(5);
  head.writeUInt32BE(body.length, 1);
  return Buffer.concat([head, body]);
}

/** A method gets the request and a way to stream. If it returns a message, that ends the call. */
function serve(socket, methods) {
  fs.rmSync(socket, { force: true });
  return http2.createServer().on('stream', (stream, headers) => {
    const chunks = [];
    stream.on('error', console.error).on('data', (chunk) => chunks.push(chunk));
    stream.on('end', async () => {
      const method = methods[headers[':path'].split('/').pop()];
      const send = (message) => stream.destroyed || stream.write(frame(message));
      let status = method ? 0 : 12;
      if (stream.destroyed) return;
      stream.respond({ 'content-type': 'application/grpc' }, { waitForTrailers: true });
      stream.on('wantTrailers', () => stream.sendTrailers({ 'grpc-status': status }));
      try {
        const answer = await method?.(Buffer.concat(chunks).subarray(5), send);
        if (answer) send(answer);
        else if (method) return;
      } catch (error) {
        console.error(error);
        status = 13;
      }
      stream.end();
    });
  }).listen(socket);
}

/** Resolves to whether the call was answered. */
function call(socket, path, message) {
  return new Promise((resolve) => {
    const session = http2.connect('http://localhost', { createConnection: () => net.connect(socket) });
    session.on('error', () => resolve(false));
    session
      .request({ ':method': 'POST', ':path': path, 'content-type': 'application/grpc', te: 'trailers' })
      .on('trailers', (trailers) => resolve(trailers['grpc-status'] === '0'))
      .on('error', () => resolve(false))
      .on('close', () => { resolve(false); session.close(); })
      .resume()
      .end(frame(message));
  });
}

module.exports = { field, serve, call };
