// Stands in for NVIDIA's device plugin. It serves {resource: [id]} from device-plugin.json, and
// registers again with each new kubelet. A card is unhealthy once a file in /run/unhealthy has its
// UUID as name. As with the real plugin, only a restart ends that.
'use strict';
const fs = require('node:fs');
const { setTimeout: sleep } = require('node:timers/promises');
const { field, serve, call } = require('./grpc');

const FOLDER = '/var/lib/kubelet/device-plugins';
const UNHEALTHY = '/run/unhealthy';
const OPTIONS = { 2: true }; // it has GetPreferredAllocation
const uuid = (id) => id.split('::')[0];

function methods(resource, ids) {
  return {
    GetDevicePluginOptions: () => OPTIONS,
    ListAndWatch(_, send) {
      const health = (id) => (fs.existsSync(`${UNHEALTHY}/${uuid(id)}`) ? 'Unhealthy' : 'Healthy');
      const list = () => send({ 1: ids.map((id) => ({ 1: id, 2: health(id) })) });
      fs.watch(UNHEALTHY, list);
      list();
    },
    // The first free devices, so a test knows which one the next pod would get.
    GetPreferredAllocation: (request) => ({
      1: field(request, 1).map((container) => {
        const [free, required] = [1, 2].map((n) => field(container, n).map(String));
        const choice = new Set([...required, ...ids.filter((id) => free.includes(id))]);
        return { 1: [...choice].slice(0, field(container, 3)[0]) };
      }),
    }),
    Allocate: (request) => ({
      1: field(request, 1).map((container) => {
        const given = field(container, 1).map(String);
        console.log(new Date().toISOString(), 'Allocate', resource, ...given);
        return { 1: { 1: 'NVIDIA_VISIBLE_DEVICES', 2: [...new Set(given.map(uuid))].join() } };
      }),
    }),
  };
}

async function offer([resource, ids]) {
  const endpoint = `nvidia-${resource.split('/')[1]}.sock`;
  const socket = `${FOLDER}/${endpoint}`;
  const registration = { 1: 'v1beta1', 2: endpoint, 3: resource, 4: OPTIONS };
  for (;; await sleep(300)) {
    const server = serve(socket, methods(resource, ids));
    if (await call(`${FOLDER}/kubelet.sock`, '/v1beta1.Registration/Register', registration)) {
      // A new kubelet deletes every plugin's socket.
      while (fs.existsSync(socket)) await sleep(300);
    }
    server.close();
  }
}

fs.rmSync(UNHEALTHY, { recursive: true, force: true });
for (const folder of [UNHEALTHY, FOLDER]) fs.mkdirSync(folder, { recursive: true });
Object.entries(require('/etc/kubernetes/device-plugin.json')).forEach(offer);
