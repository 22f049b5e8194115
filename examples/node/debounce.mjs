// Each edit replaces the document's pending message, so a burst of edits is indexed once.
import { Kafka, Partitioners } from 'kafkajs';

const {
  BRIDGE_KAFKA_BROKERS: brokers = 'localhost:9092',
  REQUEST_TOPIC: requests = 'delay-requests',
  TARGET_TOPIC: target = 'reindex',
} = process.env;

const producer = new Kafka({ brokers: brokers.split(',') }).producer({
  createPartitioner: Partitioners.DefaultPartitioner,
  allowAutoTopicCreation: false,
});

function reindexWhenQuiet(documentId, revision) {
  return producer.send({
    topic: requests,
    messages: [{
      // One key puts a document's requests on one partition, where the last one surely wins.
      key: documentId,
      value: JSON.stringify({ documentId, revision }),
      headers: { 'delay-target': target, 'delay-for': '5s', 'delay-id': `reindex:${documentId}` },
    }],
  });
}

await producer.connect();
try {
  for (let revision = 1; revision <= 10; revision++) {
    await reindexWhenQuiet('doc-7', revision);
  }
} finally {
  await producer.disconnect();
}
console.log(`Sent 10 edits. Only the last reaches ${target}, in 5 seconds.`);
