; The native half of matching.py, which says what each kind of pattern means.
; Python fills in the names that start with a dollar sign. Those that start with Py are addresses in
; the interpreter, whose lock is held throughout.

; What follows an object's header. A pattern is a tuple: kind + 16 number as bytes, thing, parts...
%Header = type [$OBJECT_HEADER x i8]
%Sized = type { %Header, i64 }
%Tuple = type { [$TUPLE_ITEMS x i8], [0 x ptr] }
%Bytes = type { [$BYTES_CONTENT x i8], [0 x i8] }
%Array = type { %Header, ptr, i32, ptr, ptr, ptr, ptr, i32 }  ; entries, ndim, shape, strides, base, dtype, flags

declare i32 @memcmp(ptr, ptr, i64)

; Called from Python. %self is (pattern, how many objects it takes). Returns those, or None.
define ptr @matcher(ptr %self, ptr %arguments) nounwind {
start:
  %pattern_at = getelementptr %Tuple, ptr %self, i64 0, i32 1, i64 0
  %pattern = load ptr, ptr %pattern_at
  %count_at = getelementptr %Tuple, ptr %self, i64 0, i32 1, i64 1
  %boxed_count = load ptr, ptr %count_at
  %count = call i64 $PyLong_AsSsize_t(ptr %boxed_count)
  %taken = call ptr $PyTuple_New(i64 %count)
  %no_memory = icmp eq ptr %taken, null
  br i1 %no_memory, label %raise, label %try
try:
  %matched = call i1 @match(ptr %pattern, ptr %arguments, ptr %taken)
  br i1 %matched, label %yes, label %no
yes:
  ret ptr %taken
no:  ; An error means "no match", but Ctrl-C must get through.
  call void $Py_DecRef(ptr %taken)
  %interrupted = call i32 $PyErr_ExceptionMatches(ptr $KeyboardInterrupt)
  %is_interrupted = icmp ne i32 %interrupted, 0
  br i1 %is_interrupted, label %raise, label %none
none:
  call void $PyErr_Clear()
  call void $Py_IncRef(ptr $None)
  ret ptr $None
raise:
  ret ptr null
}

define internal i1 @match(ptr %pattern, ptr %x, ptr %taken) nounwind {
start:
  %is_itself = icmp eq ptr %pattern, %x
  br i1 %is_itself, label %yes, label %differs
differs:
  %pattern_type_at = getelementptr i8, ptr %pattern, i64 $TYPE
  %pattern_type = load ptr, ptr %pattern_type_at
  %is_pattern = icmp eq ptr %pattern_type, $Pattern
  br i1 %is_pattern, label %decode, label %literal
literal:
  %verdict = call ptr (ptr, ...) $PyObject_CallFunctionObjArgs(ptr $same, ptr %pattern, ptr %x, ptr null)
  %is_same = icmp eq ptr %verdict, $True
  call void $Py_DecRef(ptr %verdict)
  ret i1 %is_same

decode:
  %size_at = getelementptr %Sized, ptr %pattern, i64 0, i32 1
  %size = load i64, ptr %size_at
  %count = sub i64 %size, 2
  %code_at = getelementptr %Tuple, ptr %pattern, i64 0, i32 1, i64 0
  %thing_at = getelementptr %Tuple, ptr %pattern, i64 0, i32 1, i64 1
  %parts = getelementptr %Tuple, ptr %pattern, i64 0, i32 1, i64 2
  %boxed_code = load ptr, ptr %code_at
  %thing = load ptr, ptr %thing_at
  %packed_code = getelementptr %Bytes, ptr %boxed_code, i64 0, i32 1
  %code = load i64, ptr %packed_code, align 1
  %kind = and i64 %code, 15
  %number = lshr i64 %code, 4
  switch i64 %kind, label %found_y [
    i64 $TYPED, label %typed      i64 $ON, label %on          i64 $SLOT, label %slot
    i64 $ENTRY, label %entry      i64 $ATTRIBUTE, label %attribute
    i64 $CALL, label %call        i64 $MAKE, label %make      i64 $TAKE, label %take
    i64 $ARRAY, label %array      i64 $MEMORY, label %memory
    i64 $ITEMS, label %items      i64 $ENTRIES, label %entries
    i64 $LENGTH, label %length ]

; Each of these finds the object y that all the parts must match. x and the thing are kept alive by
; the caller; anything else is held meanwhile, since a part may run Python.
typed:
  %type_at = getelementptr i8, ptr %x, i64 $TYPE
  %type = load ptr, ptr %type_at
  %has_type = icmp eq ptr %type, %thing
  br i1 %has_type, label %found_y, label %no
on:
  br label %found_y
slot:
  %slot_at = getelementptr i8, ptr %x, i64 %number
  %in_slot = load ptr, ptr %slot_at
  br label %borrowed
entry:
  %found = call ptr $PyDict_GetItemWithError(ptr %x, ptr %thing)  ; a string key cannot fail
  %is_absent = icmp eq ptr %found, null
  %in_dict = select i1 %is_absent, ptr $ABSENT, ptr %found
  br label %borrowed
attribute:
  %got = call ptr $PyObject_GetAttr(ptr %x, ptr %thing)
  br label %owned
call:
  %returned = call ptr (ptr, ...) $PyObject_CallFunctionObjArgs(ptr %thing, ptr %x, ptr null)
  br label %owned
make:
  %made = call ptr $PyObject_CallObject(ptr %thing, ptr %x)
  br label %owned
borrowed:
  %lent = phi ptr [%in_slot, %slot], [%in_dict, %entry]
  %only_part = load ptr, ptr %parts
  %is_unchanged = icmp eq ptr %only_part, %lent
  br i1 %is_unchanged, label %yes, label %hold
hold:
  call void $Py_IncRef(ptr %lent)
  br label %owned
owned:
  %new = phi ptr [%lent, %hold], [%got, %attribute], [%returned, %call], [%made, %make]
  %is_missing = icmp eq ptr %new, null
  br i1 %is_missing, label %no, label %found_y
found_y:
  %y = phi ptr [%x, %decode], [%x, %typed], [%thing, %on], [%new, %owned]
  %is_held = phi i1 [false, %decode], [false, %typed], [false, %on], [true, %owned]
  br label %each_part
each_part:
  %i = phi i64 [0, %found_y], [%next_i, %slot_part], [%next_i, %any_part]
  %all_matched = icmp eq i64 %i, %count
  br i1 %all_matched, label %finished, label %one_part
one_part:
  %part_at = getelementptr ptr, ptr %parts, i64 %i
  %part = load ptr, ptr %part_at
  %next_i = add i64 %i, 1
  %its_type_at = getelementptr i8, ptr %part, i64 $TYPE
  %its_type = load ptr, ptr %its_type_at
  %part_is_pattern = icmp eq ptr %its_type, $Pattern
  br i1 %part_is_pattern, label %decode_part, label %any_part
decode_part:  ; Many parts ask that a slot still holds one object. We test that without a call.
  %its_code_at = getelementptr %Tuple, ptr %part, i64 0, i32 1, i64 0
  %its_boxed_code = load ptr, ptr %its_code_at
  %its_packed_code = getelementptr %Bytes, ptr %its_boxed_code, i64 0, i32 1
  %its_code = load i64, ptr %its_packed_code, align 1
  %its_kind = and i64 %its_code, 15
  %part_is_slot = icmp eq i64 %its_kind, $SLOT
  br i1 %part_is_slot, label %slot_part, label %any_part
slot_part:
  %offset = lshr i64 %its_code, 4
  %held_at = getelementptr i8, ptr %y, i64 %offset
  %held = load ptr, ptr %held_at
  %wanted_at = getelementptr %Tuple, ptr %part, i64 0, i32 1, i64 2
  %wanted = load ptr, ptr %wanted_at
  %is_wanted = icmp eq ptr %held, %wanted
  br i1 %is_wanted, label %each_part, label %any_part
any_part:
  %part_matched = call i1 @match(ptr %part, ptr %y, ptr %taken)
  br i1 %part_matched, label %each_part, label %finished
finished:
  br i1 %is_held, label %release, label %answer
release:
  call void $Py_DecRef(ptr %y)
  br label %answer
answer:
  ret i1 %all_matched

take:
  call void $Py_IncRef(ptr %x)
  %place = getelementptr %Tuple, ptr %taken, i64 0, i32 1, i64 %number  ; still empty
  store ptr %x, ptr %place
  ret i1 true
array:
  %is_such = call i1 @is_such_array(ptr %x, i64 %number, ptr %thing, ptr %parts)
  ret i1 %is_such
memory:
  %address = inttoptr i64 %number to ptr
  %is_equal = call i1 @holds_bytes(ptr %address, ptr %thing)
  ret i1 %is_equal
items:
  %is_list = icmp ne i64 %number, 0
  %get = select i1 %is_list, ptr $PyList_GetItem, ptr $PyTuple_GetItem
  %items_matched = call i1 @match_items(ptr %parts, i64 %count, ptr %x, ptr %get, ptr %taken)
  ret i1 %items_matched
entries:
  %entries_matched = call i1 @match_entries(ptr %parts, i64 %count, ptr %x, ptr %taken)
  ret i1 %entries_matched
length:
  %entry_count = call i64 $PyDict_Size(ptr %thing)
  %has_length = icmp eq i64 %entry_count, %number
  br i1 %has_length, label %on, label %no
yes:
  ret i1 true
no:
  ret i1 false
}

define internal i1 @holds_bytes(ptr %address, ptr %bytes) nounwind {
  %size_at = getelementptr %Sized, ptr %bytes, i64 0, i32 1
  %size = load i64, ptr %size_at
  %content = getelementptr %Bytes, ptr %bytes, i64 0, i32 1
  %order = call i32 @memcmp(ptr %address, ptr %content, i64 %size)
  %is_equal = icmp eq i32 %order, 0
  ret i1 %is_equal
}

define internal i1 @is_such_array(ptr %x, i64 %wanted_flags, ptr %wanted_dtype, ptr %parts) nounwind {
start:
  %type_at = getelementptr i8, ptr %x, i64 $TYPE
  %type = load ptr, ptr %type_at
  %is_array = icmp eq ptr %type, $ndarray
  br i1 %is_array, label %layout, label %no
layout:
  %wanted_shape = load ptr, ptr %parts
  %size_at = getelementptr %Sized, ptr %wanted_shape, i64 0, i32 1
  %size = load i64, ptr %size_at
  %ndim_at = getelementptr %Array, ptr %x, i64 0, i32 2
  %shape_at = getelementptr %Array, ptr %x, i64 0, i32 3
  %dtype_at = getelementptr %Array, ptr %x, i64 0, i32 6
  %flags_at = getelementptr %Array, ptr %x, i64 0, i32 7
  %ndim = load i32, ptr %ndim_at
  %flags = load i32, ptr %flags_at
  %wide_ndim = zext i32 %ndim to i64
  %wide_flags = zext i32 %flags to i64
  %shape_size = mul i64 %wide_ndim, 8
  %kept_flags = and i64 %wide_flags, %wanted_flags
  %has_ndim = icmp eq i64 %shape_size, %size
  %has_flags = icmp eq i64 %kept_flags, %wanted_flags
  %has_both = and i1 %has_ndim, %has_flags
  br i1 %has_both, label %compare, label %no
compare:
  %shape = load ptr, ptr %shape_at
  %has_shape = call i1 @holds_bytes(ptr %shape, ptr %wanted_shape)
  %dtype = load ptr, ptr %dtype_at
  %verdict = call i32 $PyObject_RichCompareBool(ptr %dtype, ptr %wanted_dtype, i32 2)  ; ==
  %has_dtype = icmp eq i32 %verdict, 1
  %has_all = and i1 %has_shape, %has_dtype
  ret i1 %has_all
no:
  ret i1 false
}

define internal i1 @match_items(ptr %parts, i64 %count, ptr %x, ptr %get, ptr %taken) nounwind {
start:
  %length_at = getelementptr %Sized, ptr %x, i64 0, i32 1
  br label %each
each:  ; A part may run Python, which may change the length.
  %i = phi i64 [0, %start], [%next_i, %one], [%next_i, %closely]
  %length = load i64, ptr %length_at
  %has_length = icmp eq i64 %length, %count
  %is_left = icmp ult i64 %i, %count
  %goes_on = and i1 %has_length, %is_left
  br i1 %goes_on, label %one, label %done
one:
  %part_at = getelementptr ptr, ptr %parts, i64 %i
  %part = load ptr, ptr %part_at
  %item = call ptr %get(ptr %x, i64 %i)
  %next_i = add i64 %i, 1
  %is_plain = icmp eq ptr %part, %item
  br i1 %is_plain, label %each, label %closely
closely:
  call void $Py_IncRef(ptr %item)
  %matched = call i1 @match(ptr %part, ptr %item, ptr %taken)
  call void $Py_DecRef(ptr %item)
  br i1 %matched, label %each, label %no
done:
  ret i1 %has_length
no:
  ret i1 false
}

define internal i1 @match_entries(ptr %parts, i64 %count, ptr %x, ptr %taken) nounwind {
start:
  %position = alloca i64
  %key_at = alloca ptr
  %value_at = alloca ptr
  store i64 0, ptr %position
  br label %each
each:
  %i = phi i64 [0, %start], [%next_i, %one], [%next_i, %closely]
  %status = call i32 $PyDict_Next(ptr %x, ptr %position, ptr %key_at, ptr %value_at)
  %has_entry = icmp ne i32 %status, 0
  %is_left = icmp ult i64 %i, %count
  %goes_on = and i1 %has_entry, %is_left
  br i1 %goes_on, label %one, label %done
one:
  %key_part_at = getelementptr ptr, ptr %parts, i64 %i
  %value_part_at = getelementptr ptr, ptr %key_part_at, i64 1
  %key_part = load ptr, ptr %key_part_at
  %value_part = load ptr, ptr %value_part_at
  %key = load ptr, ptr %key_at
  %value = load ptr, ptr %value_at
  %next_i = add i64 %i, 2
  %is_key = icmp eq ptr %key, %key_part
  %is_value = icmp eq ptr %value, %value_part
  %is_skipped = icmp eq ptr %value_part, $ANYTHING
  %is_fine = or i1 %is_value, %is_skipped
  %is_plain = and i1 %is_key, %is_fine
  br i1 %is_plain, label %each, label %key_closely
key_closely:
  call void $Py_IncRef(ptr %value)
  %key_matched = call i1 @match(ptr %key_part, ptr %key, ptr %taken)
  br i1 %key_matched, label %value_closely, label %closely
value_closely:
  %value_matched = call i1 @match(ptr %value_part, ptr %value, ptr %taken)
  br label %closely
closely:
  %matched = phi i1 [false, %key_closely], [%value_matched, %value_closely]
  call void $Py_DecRef(ptr %value)
  br i1 %matched, label %each, label %no
done:
  %ended_together = icmp eq i1 %has_entry, %is_left
  ret i1 %ended_together
no:
  ret i1 false
}
