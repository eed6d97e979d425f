import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.InputStream;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.URLConnection;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** An HTTP server on a fixed thread pool. System properties say what each request does. */
public final class App {
    private static final int THREADS = Integer.getInteger("threads", 8);
    /** The URL of a service to call. */
    private static final String PEER = System.getProperty("peer");
    /** Milliseconds of CPU to spend inside one global lock. */
    private static final long LOCKED = Long.getLong("locked", 0);
    /** Milliseconds to wait for a future. */
    private static final long AWAIT = Long.getLong("await", 0);

    private App() {}

    public static void main(String[] args) throws IOException {
        var pool = (ThreadPoolExecutor) Executors.newFixedThreadPool(THREADS);
        var admin = listen("admin");
        admin.createContext("/metrics", exchange -> respond(exchange, metrics(pool)));
        admin.start();
        var server = listen("port");
        server.createContext("/", App::answer);
        server.setExecutor(pool);
        server.start();
    }

    private static HttpServer listen(String property) throws IOException {
        return HttpServer.create(new InetSocketAddress("127.0.0.1", Integer.getInteger(property)), 512);
    }

    private static void answer(HttpExchange exchange) throws IOException {
        if (PEER != null) {
            URLConnection connection = URI.create(PEER).toURL().openConnection();
            connection.setReadTimeout(10_000);
            try (InputStream body = connection.getInputStream()) {
                body.readAllBytes();
            }
        }
        if (AWAIT > 0) {
            new CompletableFuture<>().completeOnTimeout(true, AWAIT, TimeUnit.MILLISECONDS).join();
        }
        if (LOCKED > 0) {
            computeLocked();
        }
        respond(exchange, "ok\n");
    }

    private static synchronized void computeLocked() {
        ThreadMXBean clock = ManagementFactory.getThreadMXBean();
        long finish = clock.getCurrentThreadCpuTime() + LOCKED * 1_000_000;
        while (clock.getCurrentThreadCpuTime() < finish) {
            for (int i = 0; i < 10_000; i++) {
                Math.random();
            }
        }
    }

    /** The pool's state under Micrometer's names. */
    private static String metrics(ThreadPoolExecutor pool) {
        return gauge("active_threads", pool.getActiveCount())
            + gauge("pool_size_threads", pool.getPoolSize())
            + gauge("pool_core_threads", pool.getCorePoolSize())
            + gauge("pool_max_threads", pool.getMaximumPoolSize())
            + gauge("queued_tasks", pool.getQueue().size());
    }

    private static String gauge(String name, int value) {
        return "# TYPE executor_%1$s gauge\nexecutor_%1$s{name=\"requests\"} %2$d\n".formatted(name, value);
    }

    private static void respond(HttpExchange exchange, String text) throws IOException {
        byte[] body = text.getBytes(StandardCharsets.UTF_8);
        exchange.getResponseHeaders().set("Content-Type", "text/plain; version=0.0.4");
        exchange.sendResponseHeaders(200, body.length);
        try (var out = exchange.getResponseBody()) {
            out.write(body);
        }
    }
}
