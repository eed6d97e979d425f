package loadtool

import (
	"debug/elf"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const (
	k6ExportVariable = "K6_SUMMARY_EXPORT"
	maxExport        = 16 << 20
)

// AskForExport has k6 also write its summary as JSON, to a file with no name, for a script whose
// handleSummary prints a layout of its own. It leaves alone any other command, which might not
// pass the file on, and a k6 that is told to export elsewhere.
func (r *Reader) AskForExport(cmd *exec.Cmd) {
	ownExport := os.Getenv(k6ExportVariable) != "" || slices.ContainsFunc(cmd.Args, func(arg string) bool { return strings.HasPrefix(arg, "--summary-export") })
	if ownExport || !isK6(cmd.Path) {
		return
	}
	file, err := os.CreateTemp("", "k6-")
	if err != nil {
		return // it costs only these figures
	}
	_ = os.Remove(file.Name())
	const firstExtraFile = 3
	cmd.Env = append(cmd.Environ(), k6ExportVariable+"=/dev/fd/"+strconv.Itoa(firstExtraFile+len(cmd.ExtraFiles)))
	r.export, cmd.ExtraFiles = file, append(cmd.ExtraFiles, file)
}

// isK6 is false for a wrapper, such as a script that starts a container, or a link to snap.
func isK6(path string) bool {
	target, err := filepath.EvalSymlinks(path)
	if err != nil || filepath.Base(target) != "k6" {
		return false
	}
	program, err := elf.Open(target)
	return err == nil && program.Close() == nil
}

// readK6Export takes times in milliseconds.
func readK6Export(file *os.File) (Summary, bool) {
	var export struct {
		Metrics map[string]map[string]json.RawMessage
	}
	if json.NewDecoder(io.NewSectionReader(file, 0, maxExport)).Decode(&export) != nil {
		return Summary{}, false
	}
	for name := range export.Metrics {
		if name == "ws_sessions" || strings.HasPrefix(name, "grpc_") || strings.HasPrefix(name, "browser_") {
			return Summary{}, false // http_reqs is only a part of the load
		}
	}
	requests := export.Metrics["http_reqs"]
	s := Summary{Tool: "k6", Requests: number(string(requests["count"])), PerSecond: number(string(requests["rate"]))}
	if failed, ok := export.Metrics["http_req_failed"]["passes"]; ok { // a rate's passes are the times that it was true
		s.Failed, s.MaybeFailed = new(0.0), number(string(failed))
	}
	for name, milliseconds := range export.Metrics["http_req_duration"] {
		s.setLatency(name, number(string(milliseconds))/1000, 0)
	}
	return s, s.addsUp()
}
