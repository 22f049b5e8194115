package retry;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Duration;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.annotation.Bean;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.kafka.config.TopicBuilder;
import org.springframework.kafka.core.KafkaAdmin;
import org.springframework.kafka.core.KafkaTemplate;
import org.springframework.kafka.listener.DefaultErrorHandler;
import org.springframework.util.backoff.FixedBackOff;

/** Sends a failed job through the bridge to a retry topic of its own, waiting twice as long each time. */
@SpringBootApplication
public class Worker {
    static final Duration FIRST_WAIT = Duration.ofSeconds(1);
    static final int MAX_ATTEMPTS = 3;

    @Value("${requests}") String requests;
    @Value("${retries}") String retries;
    @Value("${given-up}") String givenUp;

    public static void main(String[] args) {
        SpringApplication.run(Worker.class, args);
    }

    /** Stands for a call to a service that fails once for any job, and always for "poison". */
    @KafkaListener(topics = {"${jobs}", "${retries}"})
    void work(ConsumerRecord<String, String> job) {
        if (attemptOf(job) == 1 || "poison".equals(job.value())) {
            throw new IllegalStateException("the service is down");
        }
        System.out.printf("attempt %d: done with %s%n", attemptOf(job), job.value());
    }

    /** Spring commits the job only once this has returned, so a failure to send loses nothing. */
    @Bean
    DefaultErrorHandler retryThroughTheBridge(KafkaTemplate<Object, Object> kafka) {
        return new DefaultErrorHandler((job, failure) -> {
            int attempt = attemptOf(job);
            boolean last = attempt >= MAX_ATTEMPTS;
            var next = new ProducerRecord<Object, Object>(last ? givenUp : requests, null, job.key(), job.value(), job.headers());
            if (!last) {
                var wait = FIRST_WAIT.multipliedBy(1L << (attempt - 1));
                next.headers().remove("attempt")
                        .add("attempt", Integer.toString(attempt + 1).getBytes(UTF_8))
                        .add("delay-target", retries.getBytes(UTF_8))
                        .add("delay-for", wait.toString().getBytes(UTF_8));
            }
            kafka.send(next).join();
            System.out.printf("attempt %d: %s %s%n", attempt, last ? "gave up on" : "will retry", job.value());
        }, new FixedBackOff(0, 0));
    }

    @Bean
    KafkaAdmin.NewTopics ownTopics() {
        return new KafkaAdmin.NewTopics(TopicBuilder.name(retries).build(), TopicBuilder.name(givenUp).build());
    }

    static int attemptOf(ConsumerRecord<?, ?> job) {
        var header = job.headers().lastHeader("attempt");
        return header == null ? 1 : Integer.parseInt(new String(header.value(), UTF_8));
    }
}
