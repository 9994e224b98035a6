// What the service answers, as far as the page reads it, and what the page's modules hand around.

/**
 * @typedef {number | import("../json.js").Numeral} Figure
 * @typedef {Record<string, any>} Request A body for /tiling/{op}. A link may hold any object.
 * @typedef {"inputs" | "outputs"} Side
 * @typedef {{pointer: string, message: string, allowed?: unknown[]}} Fault
 * @typedef {{code: string, message: string}} Warning
 * @typedef {{name: string, family: string, aic_cores: number, aiv_cores: number, ub_bytes: number}} Part
 * @typedef {{name: string, summary: string, group: string, families: string[]}} Headline
 * @typedef {{name: string, meaning: string, required: boolean, list: boolean, dtypes: string[], reads_value: boolean}} Port
 * @typedef {{name: string, type: string, meaning: string, default: unknown, choices: unknown[], required: boolean}} Attr
 * @typedef {Record<Side, Record<string, string>> & {prebuilt: boolean}} Row
 * @typedef {{name: string, offset: number, type: string, meaning: string}} Member
 * @typedef {{name: string, size: number, families: string[], members: Member[]}} Struct
 */

/**
 * @typedef {object} KeyTable
 * @property {{name: string, meaning: string}[]} key_fields
 * @property {{key: Figure, meaning: string}[]} keys
 * @property {string[]} structs
 */

/**
 * @typedef {object} Details
 * @property {string} notes
 * @property {Port[]} inputs
 * @property {Port[]} outputs
 * @property {Attr[]} attrs
 * @property {Record<string, Row[]>} dtype_rows
 * @property {Struct[]} structs
 * @property {{families: string[], key_tables: KeyTable[]}[]} tilers
 * @property {Request[]} examples
 * @property {string[]} example_titles
 * @typedef {Headline & Details} Operator
 */

/**
 * @typedef {object} Tiling
 * @property {{name: string}} platform
 * @property {Figure | null} tiling_key
 * @property {Record<string, Figure>} key_fields
 * @property {Figure} block_dim
 * @property {Figure} schedule_mode
 * @property {Figure[]} workspaces
 * @property {Figure} local_memory_size
 * @property {string} tiling_data
 * @property {string | null} struct
 * @property {Record<string, unknown>} decoded
 * @property {Record<string, any>} outputs
 */

/**
 * @typedef {object} Explanation
 * @property {string} template
 * @property {string[]} steps
 * @property {string} unit
 * @property {Figure} total_work
 * @property {number} cores_available
 * @property {{core: number, work: Figure}[]} cores
 * @property {Figure | null} balance
 * @property {Warning[]} warnings
 * @typedef {{tiling: Tiling, explanation: Explanation}} Tiled
 * @typedef {Tiled | import("./service.js").Problem} Outcome
 */

/**
 * All that a link holds.
 * @typedef {object} State
 * @property {string} op
 * @property {string} view
 * @property {Request} [request]
 * @property {Record<string, unknown>} [versus] What the compared request has instead, by pointer.
 * @property {string} [vary] The pointers of the swept figures, joined by commas.
 * @property {string} [from]
 * @property {string} [to]
 * @property {string} [step]
 * @property {string} [part] The part that a dropped file was recorded on.
 */

/**
 * What one drawing of the page works from. `signal` aborts when a newer one starts.
 * @typedef {{state: State, request: Request, op: Operator, parts: Part[], signal: AbortSignal}} Scene
 * @typedef {Node | string | false | null | undefined} Leaf
 * @typedef {Leaf | Leaf[] | (Leaf | Leaf[])[]} Content
 */

/**
 * @typedef {object} View
 * @property {string} title
 * @property {(scene: Scene) => Promise<Partial<State> | undefined>} [defaults] What the state lacks.
 * @property {(scene: Scene) => Content} [controls]
 * @property {(scene: Scene, outcome: Outcome) => Promise<Content>} answer
 */

export {};
