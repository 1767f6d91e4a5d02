// Serves SQS, SNS and S3 on a free port of loopback, and prints the URL. It ends
// with its standard input, so that it cannot outlive the test that started it.
import { buildApp } from "fauxqs";

console.log(await buildApp({ logger: false }).listen({ host: "127.0.0.1", port: 0 }));
process.stdin.on("end", () => process.exit()).resume();
