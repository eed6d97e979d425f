package main

// Exit codes. They are documented, so they must not change.
const (
	exitFailedCheck = 1 // a gate, or a named source in `check`
	exitOwnError    = 2
	exitLoadFailed  = 3
)

// exitError ends the program with a code other than exitOwnError.
type exitError struct {
	code int
	err  error
}

func (e *exitError) Error() string { return e.err.Error() }
func (e *exitError) Unwrap() error { return e.err }
