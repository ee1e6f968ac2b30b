package onnx

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	piicrf "github.com/piicrf/piicrf/go"
	rules "github.com/piicrf/piicrf/go/internal/policy"
	"github.com/piicrf/piicrf/go/internal/text/view"
	"github.com/piicrf/piicrf/go/policy"
)

// Every name, number and key is made up.
var traffic = map[string]string{
	"prose": "Dear Ms Brandt, your parcel left Leeds on Monday and should reach 8 Birch Row, Dayton, OH 45402 by Friday.\n" +
		"If nobody is at home, the driver will leave it with a neighbour, or you can ring us on 415-555-0173.\n",
	"json": `{"id":4821,"from":"ines@example.org","body":"Thanks,\nInes","next":"https://shop.example/a?q=red%20kite&page=2",` +
		`"usage":{"max_tokens":512,"cache_key":"v2.17"},"ok":true},`,
	"code": "+DB_PASSWORD=k1temoon\n+DB_PORT=5432\n    token = request.headers.get(\"Authorization\", \"\")[7:]\n" +
		"    if not check_password(user, token):\n        raise Denied(403)\n" +
		"  File \"/home/tvarga/shop/app.py\", line 31, in login\n",
}

// BenchmarkPolicyShare reports as %-of-request the time that views, rules and policy take, for PIICRF_BUNDLE.
func BenchmarkPolicyShare(b *testing.B) {
	bundle, m := load(b, chosenBundle, Config{Threads: 1}, 1)
	ctx := context.Background()
	detector, err := piicrf.NewDetector(ctx, bundle, m)
	if err != nil {
		b.Fatal(err)
	}
	for _, chosen := range []*rules.Policy{rules.Broad, rules.Personal} {
		for _, kind := range []string{"prose", "json", "code"} {
			text := strings.Repeat(traffic[kind], 8)
			found, err := detector.Detect(ctx, view.Readable(text).Text) // stands for the model's spans
			if err != nil {
				b.Fatal(err)
			}
			var mentions []rules.Span
			for _, entity := range found {
				mentions = append(mentions, rules.Span{Start: entity.Start, End: entity.End, Label: entity.Label})
			}
			b.Run(fmt.Sprintf("%s/%s", chosen.Name(), kind), func(b *testing.B) {
				var whole, stages time.Duration
				for range b.N {
					start := time.Now()
					if _, err := detector.Detect(ctx, text, piicrf.WithPolicy((*policy.Policy)(chosen))); err != nil {
						b.Fatal(err)
					}
					middle := time.Now()
					readable := view.Readable(text)
					view.Spaced(readable.Text, true)
					selection := rules.Selection{Policy: chosen, Repeats: true}
					selection.Select(rules.FindTables(text, readable), rules.Cut(readable.Text, mentions), chosen.Find(readable.Text))
					whole, stages = whole+middle.Sub(start), stages+time.Since(middle)
				}
				b.ReportMetric(100*stages.Seconds()/whole.Seconds(), "%-of-request")
			})
		}
	}
}
