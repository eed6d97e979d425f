<?php
// A page that takes ?milliseconds= to render. Given DSN and SQL, it first runs
// that statement on a connection of its own.

declare(strict_types=1);

if (isset($_SERVER['DSN'])) {
    $connection = @pg_connect($_SERVER['DSN']);
    if ($connection === false) {
        http_response_code(503);
        exit;
    }
    pg_query($connection, $_SERVER['SQL']);
}
usleep(1000 * (int) ($_GET['milliseconds'] ?? 0));
echo "ok\n";
