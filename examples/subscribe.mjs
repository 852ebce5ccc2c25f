// Starts a run and prints one of its streams. It needs `npm install @grpc/grpc-js @grpc/proto-loader`.
//
//   node subscribe.mjs PROTO ADDRESS GRAPH RECORDING STREAM
import { promisify } from "node:util";
import grpc from "@grpc/grpc-js";
import loader from "@grpc/proto-loader";

const [proto, address, graph, recording, stream] = process.argv.slice(2);
const contract = loader.loadSync(proto, { longs: Number, enums: String, defaults: true, oneofs: true });
const { Scanpath } = grpc.loadPackageDefinition(contract).scanpath.v1;
const client = new Scanpath(address, grpc.credentials.createInsecure());

const { run } = await promisify(client.startRun.bind(client))({ graph, recording });
for await (const step of client.subscribe({ run: run.id, stream, omitMaps: true })) {
  if (step.seq > 0) {
    console.log(JSON.stringify(step[step.item]));
  } else if (step.item === "gap") {
    console.error(`missed messages ${step.gap.firstSeq} to ${step.gap.lastSeq}`);
  } else if (step.item === "end" && step.end.error) {
    throw new Error(step.end.error);
  }
}
client.close();
