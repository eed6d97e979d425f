import java.io.FileInputStream;
import java.net.HttpURLConnection;
import java.net.URI;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;
import java.util.List;
import java.util.Locale;
import javax.net.ssl.HttpsURLConnection;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;

/** A client for scriptClient, which describes its arguments and output. */
public class Client {
    public static void main(String[] args) throws Exception {
        if (!args[2].isEmpty()) {
            trust(args[1], "TLSv" + args[2]);
        }
        System.out.println("ready");
        System.in.readAllBytes();
        for (String lane : List.of(args).subList(4, args.length)) {
            new Thread(() -> run(args[0], args[3].equals("kept"), lane)).start();
        }
    }

    static void run(String url, boolean kept, String lane) {
        try {
            for (String delay : lane.split(",")) {
                var request = (HttpURLConnection) URI.create(url + "/" + delay).toURL().openConnection();
                if (!kept) {
                    request.setRequestProperty("Connection", "close");
                }
                long began = System.nanoTime();
                request.connect();
                long start = System.nanoTime();
                try (var body = request.getInputStream()) {
                    System.out.printf(Locale.ROOT, "%f %f%n", (start - began) / 1e9, (System.nanoTime() - began) / 1e9);
                    body.readAllBytes();
                }
            }
        } catch (Exception e) {
            e.printStackTrace();
            System.exit(1);
        }
    }

    static void trust(String certificateFile, String protocol) throws Exception {
        var store = KeyStore.getInstance("JKS");
        store.load(null, null);
        store.setCertificateEntry("server", CertificateFactory.getInstance("X.509").generateCertificate(new FileInputStream(certificateFile)));
        var trusted = TrustManagerFactory.getInstance("PKIX");
        trusted.init(store);
        var context = SSLContext.getInstance(protocol);
        context.init(null, trusted.getTrustManagers(), null);
        HttpsURLConnection.setDefaultSSLSocketFactory(context.getSocketFactory());
    }
}
