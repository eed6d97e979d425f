# A prefork HTTP server whose options say what each request does.
use strict;
use warnings;

use Getopt::Long;
use IO::Socket::INET;

my %option = (workers => 4, backlog => 512, sleep => 0);
# --sleep is in seconds.
GetOptions(\%option, 'port=i', 'workers=i', 'backlog=i', 'sleep=f') or die "bad options\n";

my $listener = IO::Socket::INET->new(LocalAddr => "127.0.0.1:$option{port}", Listen => $option{backlog}, ReuseAddr => 1)
  or die "listen: $!\n";
local $SIG{PIPE} = 'IGNORE';

sub answer {
    my ($client) = @_;
    while (my $line = <$client>) {
        last if $line eq "\r\n";
    }
    select undef, undef, undef, $option{sleep};
    print {$client} "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 0\r\n\r\n";
    return;
}

for (1 .. $option{workers}) {
    next if fork;
    while (my $client = $listener->accept) {
        answer($client);
    }
    exit;
}
wait;
