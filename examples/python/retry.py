"""A worker that sends a failed job through the bridge to its own retry topic, waiting twice as long each time."""

import os
from datetime import timedelta

from confluent_kafka import Consumer, KafkaException, Producer
from confluent_kafka.admin import AdminClient, NewTopic

BROKERS = os.getenv("BRIDGE_KAFKA_BROKERS", "localhost:9092")
REQUESTS = os.getenv("REQUEST_TOPIC", "delay-requests")
JOBS = os.getenv("TARGET_TOPIC", "jobs")
# Only this consumer group reads it, so no other group sees a job again.
RETRIES = f"{JOBS}.worker.retry"
FIRST_WAIT = timedelta(seconds=1)
MAX_ATTEMPTS = 5


def run_job(payload, attempt):
    """Stands for a call to a service that is down for the first two attempts."""
    if attempt < 3:
        raise ConnectionError("the service is down")
    print(f"attempt {attempt}: done with {payload!r}", flush=True)


def retry_later(producer, job, attempt):
    wait = FIRST_WAIT * 2 ** (attempt - 1)
    # The delayed-* headers may stay: the bridge replaces them.
    headers = [(name, value) for name, value in job.headers() or [] if name != "attempt"]
    headers += [("attempt", str(attempt + 1)), ("delay-target", RETRIES), ("delay-for", str(wait))]
    producer.produce(REQUESTS, job.value(), job.key(), headers=headers, on_delivery=raise_failure)
    producer.flush()
    print(f"attempt {attempt}: failed, trying again in {wait}", flush=True)


def raise_failure(error, _request):
    if error:
        raise KafkaException(error)


def work(consumer, producer):
    while True:
        job = consumer.poll(1)
        if job is None:
            continue
        if job.error():
            raise KafkaException(job.error())
        attempt = int(dict(job.headers() or []).get("attempt", 1))
        try:
            run_job(job.value(), attempt)
        except ConnectionError as error:
            if attempt < MAX_ATTEMPTS:
                retry_later(producer, job, attempt)
            else:
                print(f"attempt {attempt}: giving up, {error}", flush=True)
        # Only now, with the retry safe in Kafka, is the job finished here.
        consumer.commit(job, asynchronous=False)


def main():
    admin = AdminClient({"bootstrap.servers": BROKERS})
    if RETRIES not in admin.list_topics(timeout=30).topics:
        admin.create_topics([NewTopic(RETRIES, num_partitions=1)])[RETRIES].result()
    consumer = Consumer({
        "bootstrap.servers": BROKERS,
        "group.id": f"{JOBS}-worker",
        "auto.offset.reset": "earliest",
        "enable.auto.commit": False,
    })
    consumer.subscribe([JOBS, RETRIES])
    try:
        work(consumer, Producer({"bootstrap.servers": BROKERS}))
    except KeyboardInterrupt:
        pass
    finally:
        consumer.close()


if __name__ == "__main__":
    main()
