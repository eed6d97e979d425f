package sources

import (
	"fmt"
	"slices"

	"github.com/alecthomas/kingpin/v2"

	"github.com/pinchpoint/pinchpoint/collector"
	"github.com/pinchpoint/pinchpoint/internal/mongodb"
)

type mongoDBFlags struct{ uris secretFlag }

func addMongoDBFlags(cmd *kingpin.CmdClause) *mongoDBFlags {
	return &mongoDBFlags{addSecretFlag(cmd, "mongodb.uri", "URI", "A mongod or mongos to watch, as mongodb://USER:PASSWORD@HOST:PORT.")}
}

func (*mongoDBFlags) collectorNames() []string { return []string{"mongodb"} }

func (f *mongoDBFlags) open(env *environment) ([]collector.Entry, error) {
	uris, err := f.uris.values()
	if err != nil {
		return nil, err
	}
	var entries []collector.Entry
	for _, uri := range uris {
		client, err := mongodb.NewClient(uri.text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", uri.origin, err)
		}
		if slices.ContainsFunc(entries, func(e collector.Entry) bool { return e.Server == client.Address }) {
			return nil, fmt.Errorf("%s: %s is named twice, which would double its figures: give each server once", uri.origin, client.Address)
		}
		env.databases = append(env.databases, client.Address)
		entries = append(entries, collector.Entry{Name: "mongodb", Server: client.Address, Named: true, Collector: collector.NewMongoDB(client)})
	}
	return entries, nil
}
