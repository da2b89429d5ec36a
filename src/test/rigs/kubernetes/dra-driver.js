// Stands in for NVIDIA's DRA driver. It publishes [{name, attributes}] from dra-driver.json as the
// node's ResourceSlice, and prepares claims with CDI devices that name their UUID in a variable.
'use strict';
const fs = require('node:fs');
const https = require('node:https');
const { json } = require('node:stream/consumers');
const { setTimeout: sleep } = require('node:timers/promises');
const { field, serve } = require('./grpc');

const DRIVER = 'gpu.nvidia.com';
const KIND = 'k8s.gpu.nvidia.com/device';
const NODE = 'node1';
const FOLDER = `/var/lib/kubelet/plugins/${DRIVER}`;
const REGISTRY = '/var/lib/kubelet/plugins_registry';
const devices = require('/etc/kubernetes/dra-driver.json');
const ca = fs.readFileSync('/etc/kubernetes/cert.pem');

function api(method, path, body) {
  const headers = { authorization: 'Bearer test', 'content-type': 'application/json' };
  return new Promise((resolve, reject) => {
    https.request(`https://127.0.0.1/apis/resource.k8s.io/v1/${path}`, { method, headers, ca }, resolve)
      .on('error', reject)
      .end(JSON.stringify(body));
  }).then(json);
}

async function prepare(claim) {
  const [namespace, uid, name] = [1, 2, 3].map((n) => String(field(claim, n)));
  const { status } = await api('GET', `namespaces/${namespace}/resourceclaims/${name}`);
  const given = status.allocation.devices.results;
  console.log(new Date().toISOString(), 'Prepare', `${namespace}/${name}`, ...given.map((r) => r.device));
  return { 1: uid, 2: { 1: given.map((r) => ({ 1: r.request, 2: r.pool, 3: r.device, 4: `${KIND}=${r.device}` })) } };
}

// A new kubelet deletes the node's slices, and the real driver too makes them again.
async function publish() {
  const { items } = await api('GET', `resourceslices?fieldSelector=spec.nodeName=${NODE},spec.driver=${DRIVER}`);
  if (items.length > 0) return;
  const typed = (attributes) =>
    Object.fromEntries(Object.entries(attributes).map(([key, string]) => [key, { string }]));
  await api('POST', 'resourceslices', {
    metadata: { generateName: `${NODE}-${DRIVER}-` },
    spec: {
      driver: DRIVER,
      nodeName: NODE,
      pool: { name: NODE, generation: 1, resourceSliceCount: 1 },
      devices: devices.map(({ name, attributes }) => ({ name, attributes: typed(attributes) })),
    },
  });
}

async function main() {
  for (const folder of [FOLDER, REGISTRY, '/var/run/cdi']) fs.mkdirSync(folder, { recursive: true });
  fs.writeFileSync('/var/run/cdi/gpu.json', JSON.stringify({
    cdiVersion: '0.5.0',
    kind: KIND,
    devices: devices.map(({ name, attributes }, place) =>
      ({ name, containerEdits: { env: [`DRA_DEVICE_${place}=${attributes.uuid}`] } })),
  }));
  for (const type of ['gpu', 'mig']) {
    const expression = `device.driver == '${DRIVER}' && device.attributes['${DRIVER}'].type == '${type}'`;
    await api('POST', 'deviceclasses', { metadata: { name: `${type}.nvidia.com` }, spec: { selectors: [{ cel: { expression } }] } });
  }
  serve(`${FOLDER}/dra.sock`, {
    NodePrepareResources: async (request) => ({ 1: await Promise.all(field(request, 1).map(prepare)) }),
    NodeUnprepareResources: (request) => ({ 1: field(request, 1).map((claim) => ({ 1: String(field(claim, 2)), 2: {} })) }),
  });
  serve(`${REGISTRY}/${DRIVER}-reg.sock`, {
    GetInfo: () => ({ 1: 'DRAPlugin', 2: DRIVER, 3: `${FOLDER}/dra.sock`, 4: 'v1.DRAPlugin' }),
    NotifyRegistrationStatus: () => ({}),
  });
  for (;; await sleep(1000)) await publish().catch((error) => console.error(error.message));
}

main();
