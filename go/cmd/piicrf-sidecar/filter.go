package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"unicode/utf8"

	piicrf "github.com/piicrf/piicrf/go"
	"github.com/piicrf/piicrf/go/internal/strictjson"
	"github.com/piicrf/piicrf/go/internal/text/codepoints"
	"github.com/piicrf/piicrf/go/policy"
)

// maxInputBytes admits the longest text even if JSON escapes every code point as a surrogate pair.
const maxInputBytes = 12*piicrf.MaxTextLength + 1<<20

// Whether the program was started without these streams, which Go would treat as an empty text and a sink.
var stdinClosed, stdoutClosed bool

// printer prints the answer for one text.
type printer func(ctx context.Context, d *piicrf.Detector, text string, options []piicrf.Option, jsonl bool) error

// filter runs a command that reads texts from a file or standard input.
func filter(command string, args []string, print printer) error {
	line := newCommandLine(command, policy.Broad)
	jsonl := line.Bool("jsonl", false, `read {"text": ...} lines, and print one line of JSON for each`)
	files, err := line.parse(args, 1)
	if err != nil {
		return err
	}
	chosen, err := policy.Load(line.policy)
	if err != nil {
		return err
	}
	line.options = append(line.options, piicrf.WithPolicy(chosen))
	input := os.Stdin
	if len(files) == 1 && files[0] != "-" {
		if input, err = os.Open(files[0]); err != nil {
			return err
		}
		defer input.Close()
	} else if stdinClosed {
		return errors.New("standard input is closed; name a file, or pipe the text in")
	}
	if stdoutClosed {
		return errors.New("standard output is closed; send it to a file or a pipe")
	}
	// Texts come one at a time, so one copy of the model with all the threads is enough.
	line.runtime.Workers, line.runtime.Threads = 1, cmp.Or(line.runtime.Threads, min(runtime.GOMAXPROCS(0), 4))
	ctx := context.Background()
	detector, err := line.open(ctx)
	if err != nil {
		return err
	}
	defer detector.Close()
	if _, err := detector.Detect(ctx, "", line.options...); err != nil { // a bad option is no fault of line 1
		return usageError{err}
	}
	answer := func(text string) error { return print(ctx, detector, text, line.options, *jsonl) }
	if *jsonl {
		return eachLine(input, answer)
	}
	text, err := io.ReadAll(io.LimitReader(input, maxInputBytes))
	switch {
	case err != nil:
		return err
	case len(text) == maxInputBytes:
		return piicrf.ErrTooLong
	case !utf8.Valid(text):
		return errors.New("the input is not UTF-8; convert it")
	}
	return answer(string(text))
}

func eachLine(input io.Reader, answer func(text string) error) error {
	lines := bufio.NewScanner(input)
	lines.Buffer(nil, maxInputBytes)
	number := 1
	for ; lines.Scan(); number++ {
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")))
		if len(line) == 0 {
			continue
		}
		var row struct {
			Text *string `json:"text"`
		}
		if !utf8.Valid(line) || json.Unmarshal(line, &row) != nil || row.Text == nil { // the decoder's errors quote the input
			return fmt.Errorf(`line %d is not a UTF-8 JSON object with a string in "text"`, number)
		}
		err := strictjson.Check(line, &row)
		if err == nil {
			err = answer(*row.Text)
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d: %w", number, piicrf.ErrTooLong)
	}
	return lines.Err()
}

func printEntities(ctx context.Context, d *piicrf.Detector, text string, options []piicrf.Option, _ bool) error {
	type entity struct {
		Start      int     `json:"start"`
		End        int     `json:"end"`
		Label      string  `json:"label"`
		Text       string  `json:"text"`
		Confidence float64 `json:"confidence"`
		Source     string  `json:"source"`
		Rule       string  `json:"rule"`
	}
	found, err := d.Detect(ctx, text, options...)
	if err != nil {
		return err
	}
	entities, counter := make([]entity, len(found)), codepoints.Counter{Text: text}
	for at, e := range found {
		entities[at] = entity{counter.Before(e.Start), counter.Before(e.End), e.Label, e.Text, e.Confidence, e.Source, e.Rule}
	}
	return printJSON(map[string]any{"entities": entities})
}

func printRedaction(ctx context.Context, d *piicrf.Detector, text string, options []piicrf.Option, jsonl bool) error {
	redaction, err := d.Redact(ctx, text, options...)
	if err != nil {
		return err
	}
	if jsonl {
		return printJSON(map[string]any{"text": redaction.Text, "mapping": redaction.Mapping})
	}
	_, err = os.Stdout.WriteString(redaction.Text)
	return err
}

func printJSON(value any) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
