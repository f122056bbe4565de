// The JSON that the C in the folder above writes into the page. Empty text arrives as null.

/** @typedef {[text: string | null, value: number | null]} Figure As it is read, and as it sorts. */
/** @typedef {[fromNs: number, toNs: number]} Stretch */
/** @typedef {{kind: string | null, message: string}} Notice */
/** @typedef {{lead: string | null, text: string | null}} Fact */
/** @template T @typedef {{items: T[], left_out: number}} Listing */

/** @typedef {{key: string, words: string, time: Figure, share?: string}} Part */
/** @typedef {{title: string, strips: {label: string, parts: Part[]}[]}} Split */

/**
 * @typedef {object} StepPlace
 * @property {number} index
 * @property {boolean} usual Neither slow nor warm-up.
 * @property {Stretch} calls When the host made them.
 * @property {Stretch} time
 * @property {number} first_call As a bar's `source`, like the next.
 * @property {number} end_call
 * @property {number | null} tid If threads take steps side by side.
 */
/** @typedef {{stage: string, gpu_busy_ns: number | null, launches: number}} Effort */
/** @typedef {StepPlace & Effort & {slow: boolean, parts_ns: number[]}} Step */
/** @typedef {Effort & {after: number, count: number, time: Stretch}} Interlude */
/**
 * @typedef {object} StepBar A run of steps.
 * @property {Step} step That stands for them.
 * @property {number} first
 * @property {number} count
 * @property {number} slow_count
 * @property {number} median_ns
 * @property {Interlude} [interlude] The longest that follows one of them.
 */
/**
 * @typedef {object} Steps
 * @property {string} figures
 * @property {string | null} details
 * @property {string | null} phases Of a typical step.
 * @property {number} median_ns
 * @property {number} timeline
 * @property {{key: string, words: string}[]} parts
 * @property {StepBar[]} bars
 * @property {Step} typical
 * @property {Step} first After warm-up.
 * @property {Step} last
 */

/**
 * @typedef {object} Moment
 * @property {number} timeline
 * @property {boolean} found If not, the mark is only somewhere to look.
 * @property {Stretch} mark
 * @property {Stretch} view
 * @property {number | null} call
 * @property {boolean} on_gpu
 * @property {StepPlace} [step]
 */
/**
 * @typedef {object} Finding Or a cause, in a diff.
 * @property {string} title
 * @property {string | null} [where]
 * @property {string} message
 * @property {string | null} [remedy]
 * @property {Moment[]} moments
 */

/** @typedef {{overhead: Figure, exec: Figure, launches: Figure}} Point */
/**
 * @typedef {object} Dot A kernel. In a report it has only `new`.
 * @property {string | null} name
 * @property {Point} [old]
 * @property {Point} [new]
 * @property {boolean} [changed]
 * @property {boolean} [only_first]
 */

/** @typedef {{key: string, heading: string | null, numeric: boolean, sorted: boolean}} Column */
/** @typedef {{label: string | null, outline?: string, cells: (Figure | string | null)[]}} Row */
/** @typedef {{key: string, title: string, columns: Column[], rows: Listing<Row>}} Table */

/**
 * @typedef {"ranges" | "clocks" | "thread" | "activities" | "stream" | "nodes" | "gpu_ranges"}
 *   TrackKind
 */
/**
 * @typedef {object} PackedTrack
 * @property {TrackKind} kind
 * @property {string} name
 * @property {number | null} tid With which its name ends, if it is one thread's.
 * @property {number[]} bars
 * @property {number[]} blocks
 * @property {string[]} inks Those for which each block has a time.
 */
/**
 * @typedef {object} PackedSketch
 * @property {string} title
 * @property {Stretch} extent
 * @property {Stretch} steady
 * @property {boolean} per Whether --per chose its steps.
 * @property {StepPlace} [typical]
 * @property {Stretch[]} pauses In the recording.
 * @property {number} calls
 * @property {number} summed_calls
 * @property {PackedTrack[]} tracks
 * @property {(string | null)[]} texts
 * @property {[string, number, number, number, number, number, ...string[]][]} looks
 * @property {[call: number, text: number, ...tracks: number[]][]} waits
 */

/**
 * @typedef {object} Flame
 * @property {{key: string, words: string, total_ns: number, estimated: boolean}[]} weights
 * @property {string[]} names
 * @property {number[][]} frames Each has its parent (from 1, or 0), name and kind, then a time for
 *   each weight, which takes in all that it calls. Parents come first.
 * @property {number} left_out
 */

/**
 * @typedef {object} Page What is optional is absent from one kind of page, or under --table.
 * @property {"report" | "diff"} kind
 * @property {string} version
 * @property {string | null} subject
 * @property {string} [filters]
 * @property {Notice} [verdict]
 * @property {Listing<Notice>} [gates]
 * @property {Fact[]} [stragglers]
 * @property {Listing<Notice>} warnings
 * @property {Steps} [steps]
 * @property {Split[]} [splits]
 * @property {Fact[]} [split_notes]
 * @property {Listing<Finding>} [findings]
 * @property {string} [no_findings]
 * @property {PackedSketch[]} [timelines]
 * @property {number} [processes] That gave the GPU work.
 * @property {Flame} [flame]
 * @property {Listing<Dot>} [dots]
 * @property {Table[]} tables
 * @property {string[]} legend
 * @property {Fact[]} facts
 */

export {};
