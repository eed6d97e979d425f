package loadtool

// Reader finds a summary in a command's output.
type Reader struct{}

// NewReader returns a Reader for the output of the command argv.
func NewReader(_ []string) *Reader { return &Reader{} }

// Env returns the variables to add to the command's environment.
func (*Reader) Env() []string { return nil }

// Write takes a copy of the command's output. It never fails.
func (*Reader) Write(p []byte) (int, error) { return len(p), nil }

// Summary returns the figures, once the command has ended.
func (*Reader) Summary() (Summary, bool) { return Summary{}, false }

// Close removes any scratch files.
func (*Reader) Close() {}
