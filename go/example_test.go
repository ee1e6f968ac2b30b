package piicrf_test

import (
	"fmt"
	"log"
	"slices"

	piicrf "github.com/piicrf/piicrf/go"
)

// A program with its own runtime can decode with the bundle's CRF, and needs no cgo.
func ExampleCRF() {
	crf, err := piicrf.LoadCRF("testdata/bundle")
	if err != nil {
		log.Fatal(err)
	}
	// Three tokens, whose best tags taken one by one would be illegal: B-PHONENUMBER, I-EMAIL, O.
	tags := crf.Tags()
	emissions := make([]float32, 3*len(tags))
	for token, scores := range []map[string]float32{{"B-PHONENUMBER": 90}, {"I-EMAIL": 60, "I-PHONENUMBER": 50}, {"O": 90}} {
		for tag, score := range scores {
			emissions[token*len(tags)+slices.Index(tags, tag)] = score
		}
	}
	path, _, err := crf.Viterbi(emissions, nil)
	if err != nil {
		log.Fatal(err)
	}
	spans, err := crf.Spans(path)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%+v\n", spans)
	// Output: [{First:0 Stop:2 Label:PHONENUMBER}]
}

func ExampleRestore() {
	mapping := map[string]string{"[FIRSTNAME_1]": "Marta"}
	fmt.Println(piicrf.Restore("Dear [FIRSTNAME_1], see note [1].", mapping))
	// Output: Dear Marta, see note [1].
}

func ExampleStream() {
	stream := piicrf.NewRestorer(map[string]string{"[FIRSTNAME_1]": "Marta"}).Stream()
	fmt.Printf("%q %q %q\n", stream.Next("Dear [FIRST"), stream.Next("NAME_1], hello"), stream.Flush())
	// Output: "Dear " "Marta, hello" ""
}
