import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsServer;
import java.io.FileInputStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyFactory;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.security.spec.PKCS8EncodedKeySpec;
import java.util.Base64;
import java.util.List;
import java.util.concurrent.Executors;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;

/** Usage: Server CERTIFICATE EC_KEY URL... Answers GET /N after N milliseconds. */
public class Server {
    public static void main(String[] args) throws Exception {
        var tls = new HttpsConfigurator(identity(args[0], args[1]));
        for (String text : List.of(args).subList(2, args.length)) {
            var url = URI.create(text);
            HttpServer server = url.getScheme().equals("https") ? HttpsServer.create() : HttpServer.create();
            if (server instanceof HttpsServer secure) {
                secure.setHttpsConfigurator(tls);
            }
            server.bind(new InetSocketAddress(url.getHost(), url.getPort()), 0);
            server.setExecutor(Executors.newCachedThreadPool());
            server.createContext("/", Server::answer);
            server.start();
        }
    }

    static void answer(HttpExchange exchange) throws IOException {
        try (exchange) {
            Thread.sleep(Long.parseLong(exchange.getRequestURI().getPath().substring(1)));
            exchange.sendResponseHeaders(200, 5);
            exchange.getResponseBody().write("done\n".getBytes());
        } catch (InterruptedException e) {
            throw new IOException(e);
        }
    }

    static SSLContext identity(String certificateFile, String keyFile) throws Exception {
        var certificate = CertificateFactory.getInstance("X.509").generateCertificate(new FileInputStream(certificateFile));
        byte[] der = Base64.getMimeDecoder().decode(Files.readString(Path.of(keyFile)).replaceAll("-----.*-----", ""));
        var store = KeyStore.getInstance("JKS");
        store.load(null, null);
        char[] password = {};
        store.setKeyEntry("server", KeyFactory.getInstance("EC").generatePrivate(new PKCS8EncodedKeySpec(der)), password,
                new Certificate[] {certificate});
        var keys = KeyManagerFactory.getInstance("SunX509");
        keys.init(store, password);
        var context = SSLContext.getInstance("TLS");
        context.init(keys.getKeyManagers(), null, null);
        return context;
    }
}
