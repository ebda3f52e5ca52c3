// The threads that run a launch's tiles: the caller, and helpers that never enter Python.
//
// Each thread starts on its own share of the tiles, so like launches find their data in the same core's
// cache. It then steals from the far ends of the other shares, so a helper that comes late delays nothing.
#ifdef _WIN32
i64 _time64(void *);
int SwitchToThread(void);
#define seconds_now() _time64(0)
#define yield_core() SwitchToThread()
#else
i64 time(void *);
int sched_yield(void);
#define seconds_now() time(0)
#define yield_core() sched_yield()
#endif

#define SPINS 256  // about 0.1 ms, which outlasts the Python between two launches
#define OWN_CACHE_LINE _Alignas(128)

// Python's portable threads and locks, in the order of thread_pool.py. The locks need no GIL.
typedef struct {
  unsigned long (*start_thread)(void (*)(void *), void *);
  void *(*new_lock)(void);
  int (*acquire)(void *lock, int waits);
  void (*release)(void *lock);
  void *(*release_gil)(void);
  void (*acquire_gil)(void *state);
  int (*check_signals)(void);
} Python;
static Python python;

// For one waiter, which spins before it sleeps, since waking takes longer than many kernels.
typedef struct { i64 count; void *lock; } Semaphore;

static bool open_semaphore(Semaphore *semaphore) {
  semaphore->lock = python.new_lock();
  return semaphore->lock && python.acquire(semaphore->lock, 0);
}

static void post(Semaphore *semaphore) {
  if (__atomic_fetch_add(&semaphore->count, 1, __ATOMIC_ACQ_REL) < 0) python.release(semaphore->lock);
}

static void wait_for(Semaphore *semaphore) {
  for (int spin = 0; spin < SPINS && global_load(&semaphore->count) <= 0; spin++) yield_core();
  if (__atomic_fetch_sub(&semaphore->count, 1, __ATOMIC_ACQ_REL) <= 0) python.acquire(semaphore->lock, 1);
}

// A thread takes one from `left` before it takes a tile from either end, so the ends never cross.
typedef struct { OWN_CACHE_LINE i64 left; i64 front, back; } Share;

typedef void Kernel(const void *arguments, int x, int y, int z, int across);
typedef struct { Kernel *kernel; const void *arguments; i64 across, down; Share *shares; int threads; } Job;

// Runs one tile, or gives false if none is left. `emptied` counts the shares that this thread has finished.
static bool run_tile(const Job *job, int thread, int *emptied) {
  for (; *emptied < job->threads; ++*emptied) {
    Share *share = job->shares + (thread + *emptied) % job->threads;
    if (global_load(&share->left) <= 0 || global_add(&share->left, -1) <= 0) continue;
    const i64 tile = *emptied ? global_add(&share->back, -1) : share->front++, row = tile / job->across;
    job->kernel(job->arguments, tile % job->across, row % job->down, row / job->down, job->across);
    return 1;
  }
  return 0;
}

// A caller hires a helper and makes an offer. Whichever of the two takes the offer back first decides
// whether the helper works, and so whether it posts `done`.
typedef struct { OWN_CACHE_LINE const Job *offer; int is_hired, thread; Semaphore offered, done; } Helper;
static Helper helpers[MOST_THREADS - 1];
static int started, is_starting;

static void help(void *own) {
  for (Helper *helper = own;;) {
    wait_for(&helper->offered);
    const Job *job = __atomic_exchange_n(&helper->offer, 0, __ATOMIC_ACQ_REL);
    if (!job) continue;
    for (int emptied = 0; run_tile(job, helper->thread, &emptied);) {}
    post(&helper->done);
  }
}

// If the system refuses a thread, the others do its work.
static void start_helpers(int count) {
  if (global_load(&started) >= count || __atomic_exchange_n(&is_starting, 1, __ATOMIC_ACQUIRE)) return;
  while (started < count) {
    Helper *helper = helpers + started;
    *helper = (Helper){0};
    if (!open_semaphore(&helper->offered) || !open_semaphore(&helper->done)) break;
    python.start_thread(help, helper);
    __atomic_store_n(&started, started + 1, __ATOMIC_RELEASE);
  }
  __atomic_store_n(&is_starting, 0, __ATOMIC_RELEASE);
}

// Adds idle helpers to the `count` in `hired`, and gives their new number.
static int hire(const Job *job, Helper **hired, int count) {
  const int available = __atomic_load_n(&started, __ATOMIC_ACQUIRE);
  for (Helper *helper = helpers; helper < helpers + available && count < job->threads - 1; helper++) {
    if (global_load(&helper->is_hired) || __atomic_exchange_n(&helper->is_hired, 1, __ATOMIC_ACQUIRE)) continue;
    hired[count++] = helper;
    helper->thread = count;
    __atomic_store_n(&helper->offer, job, __ATOMIC_RELEASE);
    post(&helper->offered);
  }
  return count;
}

static void dismiss(Helper *helper) {
  if (!__atomic_exchange_n(&helper->offer, 0, __ATOMIC_ACQ_REL)) wait_for(&helper->done);
  __atomic_store_n(&helper->is_hired, 0, __ATOMIC_RELEASE);
}

// Called with the GIL. The main thread runs Python's signal handlers each second; if one raises, the
// remaining tiles are dropped. No helper touches the arguments once this has returned.
EXPORT void launch(Kernel *kernel, const void *arguments, int across, int down, int deep, int most_threads, int is_main) {
  const i64 tiles = (i64)across * down * deep;
  if (tiles <= 0) return;
  const int threads = (int)min(tiles, (i64)most_threads);
  Share shares[threads];
  Helper *hired[threads];
  for (int i = 0; i < threads; i++) {
    const i64 first = tiles * i / threads, end = tiles * (i + 1) / threads;
    shares[i] = (Share){end - first, first, end - 1};
  }
  const Job job = {kernel, arguments, across, down, shares, threads};
  start_helpers(threads - 1);

  void *state = python.release_gil();
  i64 second = seconds_now();
  int count = hire(&job, hired, 0);
  for (int emptied = 0; run_tile(&job, 0, &emptied);) {
    count = hire(&job, hired, count);  // another caller may have dismissed some
    if (!is_main || seconds_now() == second) continue;
    second = seconds_now();
    python.acquire_gil(state);
    const bool has_raised = python.check_signals();
    state = python.release_gil();
    if (has_raised) for (int i = 0; i < threads; i++) global_exchange(&shares[i].left, 0);
  }
  while (count) dismiss(hired[--count]);
  python.acquire_gil(state);
}

EXPORT void use_python(const Python *functions) { python = *functions; }

// Threads do not survive a fork.
EXPORT void forget_helpers(void) { started = is_starting = 0; }
