//go:build integration

package timing

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// program is a client that is driven through its standard input.
type program struct {
	name   string
	input  io.WriteCloser
	output *bufio.Reader
}

func startProgram(t *testing.T, argv ...string) *program {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	input, err := cmd.StdinPipe()
	must(t, err)
	output, writer, err := os.Pipe()
	must(t, err)
	defer writer.Close()
	cmd.Stdout, cmd.Stderr = writer, os.Stderr
	must(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait()
		_ = output.Close()
	})
	// A shell that has failed waits for more input, and the test would wait with it.
	must(t, output.SetReadDeadline(time.Now().Add(scaled(time.Minute))))
	return &program{argv[0], input, bufio.NewReader(output)}
}

// await reads the output up to the given text.
func (p *program) await(text string) error {
	var seen string
	for !strings.HasSuffix(seen, text) {
		more, err := p.output.ReadString(text[len(text)-1])
		if seen += more; err != nil {
			return fmt.Errorf("%s wrote %q and not %q: %w", p.name, seen, text, err)
		}
	}
	return nil
}

// tell writes a line, and awaits the answer.
func (p *program) tell(line, answer string) error {
	if _, err := fmt.Fprintln(p.input, line); err != nil {
		return err
	}
	return p.await(answer)
}

// finish ends the input with text, and reads two figures for each request:
// the seconds from its beginning to its sending, and to its answer.
func (p *program) finish(text string) ([]sample, error) {
	_, err := io.WriteString(p.input, text)
	if err = errors.Join(err, p.input.Close()); err != nil {
		return nil, err
	}
	var measured []sample
	for {
		var sent, answered float64
		if _, err := fmt.Fscan(p.output, &sent, &answered); errors.Is(err, io.EOF) {
			return measured, nil
		} else if err != nil {
			return nil, fmt.Errorf("reading the times of %s: %w", p.name, err)
		}
		measured = append(measured, sample{time.Duration(sent * 1e9), time.Duration((answered - sent) * 1e9)})
	}
}
