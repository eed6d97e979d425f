<?php
// Answers GET /N after N milliseconds.
usleep(1000 * (int) substr($_SERVER['REQUEST_URI'], 1));
echo "done\n";
