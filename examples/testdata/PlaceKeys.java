import java.util.Arrays;
import java.util.Map;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** Writes each line of standard input as a key, straight to a topic, to show where Java puts it. */
public final class PlaceKeys {
    public static void main(String[] args) throws Exception {
        Map<String, Object> config = Map.of("bootstrap.servers", System.getenv("BRIDGE_KAFKA_BROKERS"));
        byte[] input = System.in.readAllBytes();
        try (var producer = new KafkaProducer<>(config, new ByteArraySerializer(), new ByteArraySerializer())) {
            for (int start = 0, end = 0; end < input.length; end++) {
                if (input[end] == '\n') {
                    byte[] key = Arrays.copyOfRange(input, start, end);
                    producer.send(new ProducerRecord<>(System.getenv("TARGET_TOPIC"), key, new byte[0])).get();
                    start = end + 1;
                }
            }
        }
    }
}
