package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
)

// outputFile is a file that a flag names for writing. Its path is empty if none was named.
type outputFile struct{ flag, path string }

// checkOutputs finds out now, rather than after a long run, that each output can
// be written and is neither an input nor another output. It changes no file.
func checkOutputs(inputs []string, outputs ...outputFile) error {
	var taken []fs.FileInfo
	for _, path := range inputs {
		if info, err := os.Stat(path); err == nil {
			taken = append(taken, info)
		}
	}
	for _, output := range outputs {
		if output.path == "" {
			continue
		}
		info, created, err := probeOutput(output.path)
		if created {
			defer func() { _ = os.Remove(output.path) }() // only after the others were compared with it
		}
		if err != nil {
			return fmt.Errorf("%s: %w", output.flag, err)
		}
		if slices.ContainsFunc(taken, func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
			return fmt.Errorf("%s: this command already uses %s: name another file", output.flag, output.path)
		}
		taken = append(taken, info)
	}
	return nil
}

func probeOutput(path string) (info fs.FileInfo, created bool, err error) {
	mode := os.O_WRONLY
	if info, err = os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		mode |= os.O_CREATE | os.O_EXCL
	} else if err == nil && !info.Mode().IsRegular() {
		return nil, false, fmt.Errorf("%s is not a regular file: name one", path)
	}
	file, err := os.OpenFile(path, mode, 0o666)
	if err != nil {
		return nil, false, err
	}
	info, err = file.Stat()
	return info, mode&os.O_CREATE != 0, errors.Join(err, file.Close())
}
