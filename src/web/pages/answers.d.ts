// The parts of the API's answers that the pages use, for the type check. docs/api.md has their meanings.

type Time = string;
type Counts = Record<string, number>;

interface Paged<Item> { items: Item[]; total: number | null; next: string | null }
interface Session { user: string; has_token: boolean; owns_all: boolean; host: string; version: string }

interface Amounts { cpus: number; memory: number; gpus: number }
interface Use { cpus: number | null; memory: number | null; gpus: number | null; gpu_memory: number | null }
interface Stock { total: number; booked: number; free: number; used: number | null; outside: number }

interface Outlet {
  name: string; owner: string; engine: string; state: string; trouble: string | null; added_at: Time;
  requests: {cpus: number; memory: number | null; gpus: number; time_seconds: number};
  max: number; running: number; pending: number; cost: {core_hours: number; booked_core_hours: number};
}

interface Pool {
  now: Time; standstills: string[]; counts: Counts; set_count: number; node_count: number;
  cpus: Stock; memory: Stock; gpus: Stock; overflow: Outlet[];
  users: (Amounts & {owner: string; running: number; waiting: number; held: number})[];
}

interface Card {
  label: string; model: string | null; load: number | null; booked: number; obstacle: string | null;
  total_memory: number | null; used_memory: number | null;
  jobs: {id: string; owner: string; booked: number}[];
  outsiders: {owner: string | null}[];
}

interface Outsider {
  pid: number; owner: string | null; program: string | null; cpus: number; memory: number;
  cards: string[]; gpu_memory: number; since: Time | null; is_past_grace: boolean;
}

interface PoolNode {
  name: string; state: string; takes_jobs: boolean; reason: string | null; jobs: number; load_average: number | null;
  cpus: Stock; memory: Stock; gpus: Stock;
  users: (Amounts & {owner: string})[]; cards: Card[]; outsiders: Outsider[];
  allocation: {owner: string; outlet: string; ends_at: Time | null} | null;
}

/** What a set, a job and a run all have. */
interface Work { id: string; set: number; owner: string; name: string | null; command: string; state: string }

interface Run extends Work {
  warning: string | null; is_dag: boolean; machine: string; machines: string[]; cards: string[];
  run_seconds: number; time_limit_seconds: number | null; booked: Use; used: Use;
}

interface JobSet extends Work {
  reason: string | null; warning: string | null; is_dag: boolean; parent: string | null; job_count: number; counts: Counts;
  done: number; total: number; requests: Amounts | null; submitted_at: Time; finished_at: Time | null;
  expected_start: Time | null; is_guess: boolean; never: boolean; outlook: string | null;
  directory?: string; queue?: string | null;
}

interface Job extends Work {
  reason: string | null; warning: string | null; exit_code: number | null; signal: number | null;
  dag_node: string | null; directory: string; output: string | null; error: string | null; priority: number;
  requests: Record<string, number>; slots: number; auto_memory: boolean; time_limit_seconds: number | null;
  machine: string | null; machines: string[]; lost_because: string | null; starts: number; run_seconds: number;
  booked: Record<string, number> | null; assigned: Record<string, string[]> | null;
  usage: Record<'cpu_seconds' | 'gpu_seconds' | 'peak_memory' | 'bytes_read' | 'bytes_written', number> | null;
  submitted_at: Time; started_at: Time | null; finished_at: Time | null;
}

interface Why {
  state: string; sentence: string; never: boolean; failing_clause: string | null; waits_for: string[];
  nodes: {count: number; reason: string; example: string}[];
  remedy: {change: string; command: string | null} | null; advice: Why['remedy'];
}

interface Bin { from: number; to: number; jobs: number }

interface Report {
  notes: string[]; lines: string[]; is_provisional: boolean;
  resources: Record<'cpus' | 'memory' | 'gpus' | 'gpu_memory' | 'time', {
    requested: {most: number} | null; used: {median: number; most: number} | null;
    histogram: Bin[];
  }>;
}

interface Span extends Amounts, Omit<Work, 'command'> {
  runs: number; machine: string; cards: string[]; started_at: Time; ended_at: Time | null;
}

interface Timeline { from: Time; until: Time; items: Span[]; left_out: number; complete_since: Time | null }

interface Sample extends Use { time: Time; read_rate: number | null; write_rate: number | null }
interface Trace { attempt: number | null; attempts: number[]; is_live: boolean; until: Time; samples: Sample[] }

interface Output { text: string | null; offset: number; next_offset: number; size: number; is_live: boolean }

interface DagNode {
  name: string; state: string; id: string | null; is_dag: boolean; retry: number; reason: string | null;
  parents: string[];
}

interface Dag extends Paged<DagNode> { counts: Counts; is_whole: boolean }

interface UsageRow {
  user: string; period: string | null; jobs: number; runs: number;
  core_hours: number; wasted_core_hours: number; gpu_hours: number; wasted_gpu_hours: number;
  allocated_core_hours: number; overflow_core_hours: number;
  wait_hours: number; mean_wait_seconds: number | null; longest_wait_seconds: number | null;
}

interface UsagePeriod { period: string; from: Time; until: Time }
interface Usage extends Paged<UsageRow> { periods: UsagePeriod[] }
