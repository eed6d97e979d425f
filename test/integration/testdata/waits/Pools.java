import java.net.*;
import java.util.concurrent.*;

/** Runs one pool's task for each byte that a client sends: r reads from the peer, t does so with a timeout, s sleeps. */
public class Pools {
    static ThreadPoolExecutor pool(String name, boolean timed) {
        var pool = new ThreadPoolExecutor(4, 4, 1, TimeUnit.HOURS, new LinkedBlockingQueue<>(), task -> new Thread(task, name + "-1"));
        pool.allowCoreThreadTimeOut(timed);
        pool.prestartAllCoreThreads();
        return pool;
    }

    static int ask(int port, int timeout) throws Exception {
        try (var peer = new Socket("127.0.0.1", port)) {
            peer.setSoTimeout(timeout);
            return peer.getInputStream().read();
        }
    }

    public static void main(String[] args) throws Exception {
        int peer = Integer.parseInt(args[1]);
        ThreadPoolExecutor reading = pool("reading", false), timed = pool("timed", false), sleeping = pool("sleeping", true);
        var server = new ServerSocket(Integer.parseInt(args[0]), 50, InetAddress.getLoopbackAddress());
        while (true) {
            try (var client = server.accept()) {
                for (byte order : client.getInputStream().readAllBytes()) {
                    switch (order) {
                        case 'r' -> reading.submit(() -> ask(peer, 0));
                        case 't' -> timed.submit(() -> ask(peer, 600_000));
                        default -> sleeping.submit(() -> { Thread.sleep(600_000); return 0; });
                    }
                }
            }
        }
    }
}
