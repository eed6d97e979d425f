<?php
// A page that takes ?milliseconds= to render.

declare(strict_types=1);

usleep(1000 * (int) ($_GET['milliseconds'] ?? 0));
echo "ok\n";
