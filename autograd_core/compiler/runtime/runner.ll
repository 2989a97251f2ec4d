; The native half of runner.py: runs a program's kernels, and shares large ones among threads.
; Python fills in the names that start with a dollar sign.

; One run of a program. native.py fills in these fields, in this order.
%Frame = type {
  i64,  ; 0 how many Python objects a call passes
  ptr,  ; 1 for each of them, whether it is an array, or else a float
  ptr,  ; 2 the address of every buffer, starting with those objects'
  ptr,  ; 3 the first %Step
  ptr,  ; 4 the %Step to run next: the first, unless the program has paused
  ptr,  ; 5 scratch memory
  i64   ; 6 bytes of it for each thread
}
%Step = type {
  ptr,  ; 0 the kernel, or null for one that Python runs
  ptr,  ; 1 its arguments
  i64,  ; 2 tasks
  i64,  ; 3 are they shared?
  ptr,  ; 4 the next step, or null at the end
  ptr,  ; 5 for a loop's head, the step after the loop
  i64   ; 6 for a loop's head, the cost of an iteration
}

; The job that threads are sharing. There is one at a time; other programs meanwhile work alone.
@taken = global i64 0, align 64
@job_frame = global ptr null
@job_step = global ptr null
@unclaimed = global i64 0, align 64   ; a range of tasks: its start in the low half, its end in the high
@unfinished = global i64 0, align 64
@running = global i64 0, align 64     ; programs that have jobs to share

declare i32 @$YIELD()

; Returns 0 when done, 1 if a check failed, or 2 if it has paused for Python: to run a kernel,
; to allocate a loop's rows, or to notice Ctrl-C. A higher status is a failed check that has a
; message: passes/builder.py.
; It only reads the tuple, so it needs no interpreter lock.
define i64 @run(ptr %frame, ptr %tuple) nounwind {
start:
  %fields = load %Frame, ptr %frame
  %count = extractvalue %Frame %fields, 0
  %kinds = extractvalue %Frame %fields, 1
  %addresses = extractvalue %Frame %fields, 2
  %first = extractvalue %Frame %fields, 3
  %resume = extractvalue %Frame %fields, 4
  %position = getelementptr %Frame, ptr %frame, i64 0, i32 4
  store ptr %first, ptr %position
  %items = getelementptr i8, ptr %tuple, i64 $TUPLE_ITEMS
  %any_objects = icmp ne i64 %count, 0
  br i1 %any_objects, label %bind, label %each_step

bind:  ; After an object's header comes a float's value, or the pointer to an array's entries.
  %i = phi i64 [0, %start], [%next_i, %bind]
  %item = getelementptr ptr, ptr %items, i64 %i
  %object = load ptr, ptr %item
  %body = getelementptr i8, ptr %object, i64 $OBJECT_HEADER
  %entries = load ptr, ptr %body
  %kind_at = getelementptr i64, ptr %kinds, i64 %i
  %kind = load i64, ptr %kind_at
  %is_array = icmp ne i64 %kind, 0
  %address = select i1 %is_array, ptr %entries, ptr %body
  %slot = getelementptr ptr, ptr %addresses, i64 %i
  store ptr %address, ptr %slot
  %next_i = add i64 %i, 1
  %more_objects = icmp ult i64 %next_i, %count
  br i1 %more_objects, label %bind, label %each_step

each_step:
  %step = phi ptr [%resume, %start], [%resume, %bind], [%next, %stepped], [%after, %left]
  %spent = phi i64 [0, %start], [0, %bind], [%total, %stepped], [%spent, %left]
  %ended = icmp eq ptr %step, null
  br i1 %ended, label %done, label %look

look:
  %parts = load %Step, ptr %step
  %kernel = extractvalue %Step %parts, 0
  %tasks = extractvalue %Step %parts, 2
  %shared = extractvalue %Step %parts, 3
  %next = extractvalue %Step %parts, 4
  %after = extractvalue %Step %parts, 5
  %cost = extractvalue %Step %parts, 6
  %total = add i64 %spent, %cost
  %is_pythons = icmp eq ptr %kernel, null
  %is_head = icmp ne i64 %cost, 0
  %is_late = icmp ugt i64 %spent, $BUDGET
  %gives_way = and i1 %is_head, %is_late
  %pauses = or i1 %is_pythons, %gives_way
  br i1 %pauses, label %pause, label %begin

begin:
  %is_shared = icmp ne i64 %shared, 0
  br i1 %is_shared, label %offer, label %alone

offer:
  %was_shared = call i1 @share(ptr %frame, ptr %step, i64 %tasks)
  br i1 %was_shared, label %stepped, label %alone

alone:
  %task = phi i64 [0, %begin], [0, %offer], [%next_task, %passed]
  %status = call i64 @do_task(ptr %frame, ptr %step, i64 %task, i64 0)
  %ok = icmp eq i64 %status, 0
  br i1 %ok, label %passed, label %stopped

passed:
  %next_task = add i64 %task, 1
  %more_tasks = icmp ult i64 %next_task, %tasks
  br i1 %more_tasks, label %alone, label %stepped

stepped:
  br label %each_step

stopped:
  switch i64 %status, label %failed [i64 2, label %left  i64 $NEEDS_ROOM, label %pause]
left:
  br label %each_step

pause:
  store ptr %step, ptr %position
  ret i64 2
done:
  ret i64 0
failed:
  ret i64 %status
}

; The same, but keeps the helpers from leaving between one shared step and the next.
define i64 @run_with_helpers(ptr %frame, ptr %tuple) nounwind {
  atomicrmw add ptr @running, i64 1 monotonic
  %status = call i64 @run(ptr %frame, ptr %tuple)
  atomicrmw sub ptr @running, i64 1 monotonic
  ret i64 %status
}

define internal i64 @do_task(ptr %frame, ptr %step, i64 %task, i64 %thread) nounwind {
  %fields = load %Frame, ptr %frame
  %addresses = extractvalue %Frame %fields, 2
  %scratch = extractvalue %Frame %fields, 5
  %size = extractvalue %Frame %fields, 6
  %offset = mul i64 %size, %thread
  %own_scratch = getelementptr i8, ptr %scratch, i64 %offset
  %parts = load %Step, ptr %step
  %kernel = extractvalue %Step %parts, 0
  %slots = extractvalue %Step %parts, 1
  %status = call i64 %kernel(ptr %addresses, ptr %slots, i64 %task, ptr %own_scratch)
  ret i64 %status
}

; Posts a job and works on it. It waits only for tasks that a helper has begun, so a helper that is
; late or missing costs nothing. Returns false if another program's job is up.
define internal i1 @share(ptr %frame, ptr %step, i64 %tasks) nounwind {
start:
  %before = atomicrmw xchg ptr @taken, i64 1 acquire
  %free = icmp eq i64 %before, 0
  br i1 %free, label %post, label %busy
post:
  store ptr %frame, ptr @job_frame
  store ptr %step, ptr @job_step
  store atomic i64 %tasks, ptr @unfinished monotonic, align 8
  %range = shl i64 %tasks, 32
  store atomic i64 %range, ptr @unclaimed release, align 8
  call i64 @work(i64 0)
  br label %wait
wait:
  %left = load atomic i64, ptr @unfinished acquire, align 8
  %finished = icmp eq i64 %left, 0
  br i1 %finished, label %done, label %pause
pause:
  call void @await_change(ptr @unfinished, i64 %left)
  br label %wait
done:
  store atomic i64 0, ptr @taken release, align 8
  ret i1 true
busy:
  ret i1 false
}

; Claims tasks until none is left, and returns the empty range. Even threads take from the start
; and odd ones from the end, so that a core meets the same data, in its cache, step after step.
define internal i64 @work(i64 %thread) nounwind {
start:
  %from_end = trunc i64 %thread to i1
  br label %look
look:
  %range = load atomic i64, ptr @unclaimed monotonic, align 8
  %low = and i64 %range, 4294967295
  %high = lshr i64 %range, 32
  %any = icmp ult i64 %low, %high
  br i1 %any, label %claim, label %done
claim:
  %change = select i1 %from_end, i64 -4294967296, i64 1
  %rest = add i64 %range, %change
  %outcome = cmpxchg ptr @unclaimed, i64 %range, i64 %rest acquire monotonic
  %won = extractvalue { i64, i1 } %outcome, 1
  br i1 %won, label %do, label %look
do:
  %last = sub i64 %high, 1
  %task = select i1 %from_end, i64 %last, i64 %low
  %frame = load ptr, ptr @job_frame
  %step = load ptr, ptr @job_step
  call i64 @do_task(ptr %frame, ptr %step, i64 %task, i64 %thread)
  atomicrmw sub ptr @unfinished, i64 1 release
  br label %look
done:
  ret i64 %range
}

; What a helper thread runs. It ends soon after the last program that had work for it.
define void @help(i64 %thread) nounwind {
start:
  br label %look
look:
  %idle = phi i64 [0, %start], [%next_idle, %look]
  %empty = call i64 @work(i64 %thread)
  call void @await_change(ptr @unclaimed, i64 %empty)
  %programs = load atomic i64, ptr @running monotonic, align 8
  %wanted = icmp ne i64 %programs, 0
  %longer = add i64 %idle, 1
  %next_idle = select i1 %wanted, i64 0, i64 %longer
  %patient = icmp ult i64 %next_idle, $PATIENCE
  br i1 %patient, label %look, label %leave
leave:
  ret void
}

; Returns when the number has changed, or else after a moment in which other threads may run.
; It looks many times first, because asking the system takes as long as a small kernel.
define internal void @await_change(ptr %place, i64 %old) nounwind {
start:
  br label %look
look:
  %looks = phi i64 [0, %start], [%next_looks, %same]
  %now = load atomic i64, ptr %place monotonic, align 8
  %changed = icmp ne i64 %now, %old
  br i1 %changed, label %done, label %same
same:
  %next_looks = add i64 %looks, 1
  %again = icmp ult i64 %next_looks, $LOOKS
  br i1 %again, label %look, label %yield
yield:
  call i32 @$YIELD()
  br label %done
done:
  ret void
}
