/* A program that knows only Tracy's C macros. */
#include <pthread.h>
#include <tracy/TracyC.h>

static TracyCZoneCtx job;

static void* finish_job(void* fiber) {
  TracyCSetThreadName("worker") TracyCFiberEnter(fiber);
  TracyCZoneEnd(job);
  TracyCFiberLeave;
  return fiber;
}

/* An inline function that is not static may have a zone. */
inline void step(void) {
  TracyCZone(zone, 1);
  TracyCZoneEnd(zone);
}
extern void step(void);

static void use_locks(void) {
  TracyCLockCtx lock = NULL;
  TracyCSharedLockCtx shared = NULL;
  TracyCLockAnnounce(lock);
  TracyCSharedLockAnnounce(shared);
  TracyCLockCustomName(lock, "queue", 5);
  TracyCLockBeforeLock(lock);
  TracyCLockAfterTryLock(lock, 0);
  TracyCLockBeforeLock(lock);
  TracyCLockAfterLock(lock);
  TracyCLockMark(lock);
  TracyCLockAfterUnlock(lock);
  TracyCSharedLockAfterTrySharedLock(shared, 1);
  TracyCSharedLockAfterSharedUnlock(shared);
  TracyCLockTerminate(lock);
  TracyCSharedLockTerminate(shared);
  (void)lock;
  (void)shared;
}

int main(void) {
  static char fiber[] = "loader";
  pthread_t worker;
  TracyCZoneNC(outer, "outer", 0xff, 1);
  TracyCZoneText(outer, "one", 3);
  step();
  TracyCZoneN(inactive, "inactive", 0);
  TracyCZoneValue(inactive, 1);
  TracyCZoneEnd(inactive);
  TracyCZone(renamed, 1);
  TracyCZoneNameF(renamed, "level %d", 2);
  TracyCZoneText(renamed, "own", 3);
  TracyCZoneEnd(renamed);
  TracyCZoneTextF(outer, "%s", "two");
  TracyCZoneValue(outer, 42);
  TracyCZoneEnd(outer);

  TracyCFrameMark TracyCPlotConfig("power", TracyPlotFormatWatt, 0, 1, 0);
  TracyCPlotI("power", -3);
  TracyCMessageL("hello");
  TracyCAllocN(fiber, 7, "names");
  TracyCFreeN(fiber, "names");
  use_locks();

  TracyCFiberEnter(fiber);
  TracyCZoneN(begun, "job", 1);
#ifdef TRACY_ENABLE
  job = begun;
#endif
  TracyCFiberEnter("other");
  TracyCFiberLeave;
  (void)job;
  return pthread_create(&worker, NULL, finish_job, fiber) != 0 || pthread_join(worker, NULL) != 0;
}
