import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Duration;
import java.util.Map;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;

/** Each order gets a timeout, and paying cancels it. Only the unpaid order's timeout arrives. */
public final class OrderTimeout {
    private static final String BROKERS = setting("BRIDGE_KAFKA_BROKERS", "localhost:9092");
    private static final String REQUESTS = setting("REQUEST_TOPIC", "delay-requests");
    private static final String TARGET = setting("TARGET_TOPIC", "order-timeouts");

    public static void main(String[] args) throws Exception {
        Map<String, Object> config = Map.of("bootstrap.servers", BROKERS);
        try (var producer = new KafkaProducer<>(config, new StringSerializer(), new StringSerializer())) {
            producer.send(timeout("41", Duration.ofSeconds(5))).get();
            producer.send(timeout("42", Duration.ofSeconds(5))).get();
            producer.send(cancelTimeout("41")).get();
        }
        System.out.println("Order 41 is paid. Order 42 times out on " + TARGET + " in 5 seconds.");
    }

    static ProducerRecord<String, String> timeout(String order, Duration wait) {
        var request = new ProducerRecord<>(REQUESTS, order, "order " + order + " is unpaid");
        request.headers()
                .add("delay-target", TARGET.getBytes(UTF_8))
                .add("delay-for", wait.toString().getBytes(UTF_8))
                .add("delay-id", ("order-timeout:" + order).getBytes(UTF_8));
        return request;
    }

    static ProducerRecord<String, String> cancelTimeout(String order) {
        var request = new ProducerRecord<String, String>(REQUESTS, order, null);
        request.headers()
                .add("delay-action", "cancel".getBytes(UTF_8))
                .add("delay-id", ("order-timeout:" + order).getBytes(UTF_8));
        return request;
    }

    private static String setting(String name, String fallback) {
        return System.getenv().getOrDefault(name, fallback);
    }
}
