"""A consumer that acts on each delivery once, though the bridge may deliver it twice."""

import os
import sqlite3

from confluent_kafka import Consumer, KafkaException

BROKERS = os.getenv("BRIDGE_KAFKA_BROKERS", "localhost:9092")
TOPIC = os.getenv("TARGET_TOPIC", "reminders")
SCHEMA = """
    CREATE TABLE IF NOT EXISTS seen (source BLOB, due INTEGER, PRIMARY KEY (source, due));
    CREATE TABLE IF NOT EXISTS inbox (text BLOB);
"""


def handle(database, record):
    """Returns False for a duplicate. The mark and the work commit together, or neither does."""
    headers = dict(record.headers() or [])
    with database:
        if "delayed-source" in headers:
            delivery = (headers["delayed-source"], int(headers["delayed-due"]))
            if database.execute("INSERT OR IGNORE INTO seen VALUES (?, ?)", delivery).rowcount == 0:
                return False
        database.execute("INSERT INTO inbox VALUES (?)", (record.value(),))
    return True


def main():
    database = sqlite3.connect("inbox.db")
    database.executescript(SCHEMA)
    consumer = Consumer({
        "bootstrap.servers": BROKERS,
        "group.id": f"{TOPIC}-inbox",
        "auto.offset.reset": "earliest",
        "enable.auto.commit": False,
    })
    consumer.subscribe([TOPIC])
    try:
        while True:
            record = consumer.poll(1)
            if record is None:
                continue
            if record.error():
                raise KafkaException(record.error())
            print("stored" if handle(database, record) else "dropped", repr(record.value()), flush=True)
            consumer.commit(record, asynchronous=False)
    except KeyboardInterrupt:
        pass
    finally:
        consumer.close()


if __name__ == "__main__":
    main()
