package loadtool

// format is one way in which a tool prints its summary.
type format struct {
	tool string
	// opens is text in the summary's first line. "\n" stands for either end of the trimmed line.
	opens string
	// read returns false if the passage is not such a summary after all. It returns
	// true and an empty Summary for a run whose figures cannot be trusted.
	read func(passage) (Summary, bool)
	// running, if set, says whether a later total of the same run may follow.
	running func(passage) bool
}

// formats lists a tool's better format first, for a run that prints two.
func formats() []format {
	return []format{
		{tool: "wrk", opens: "\nThread Stats ", read: readWrk},
		{tool: "hey", opens: "\nSummary:\n", read: readHey},
		{tool: "ab", opens: "\nComplete requests:", read: readAB},
		{tool: "k6", opens: " TOTAL RESULTS\n", read: readK6},
		{tool: "k6", opens: "data_received.", read: readOldK6},
		{tool: "vegeta", opens: " [total, rate", read: readVegeta},
		{tool: "vegeta", opens: `"latencies":`, read: readVegetaJSON},
		{tool: "pgbench", opens: "\nnumber of transactions actually processed:", read: readPgbench},
		{tool: "h2load", opens: "\nfinished in ", read: readH2load},
		{tool: "ghz", opens: "\nSummary:\n", read: readGhz},
		{tool: "ghz", opens: `"endReason":`, read: readGhzJSON},
		{tool: "locust", opens: " # fails ", read: readLocust},
		{tool: "locust", opens: "\n[\n", read: readLocustJSON},
		{tool: "jmeter", opens: "summary = ", read: readJMeter, running: jmeterRunning},
	}
}
