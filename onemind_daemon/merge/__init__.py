"""Merging, with no disk and no clock. docs/merging.md explains the model, and these are the code's own words.

heads       a file's latest records: those that no other names as a parent
horizon     a set of records together with all their ancestors
to know     a record knows its ancestors. Two that do not know each other are concurrent
stamp       a plain file's digest and modification time, by which another machine recognises it
seen        a record of a write that was found in the store. It is anonymous if no agent here made that write,
            and then another machine's journal may yet explain it
reading     what a save is taken to mean: its base, how it differs from that, and any doubt
essence     a line without its form, such as its bullet. Lines with one essence are the same line
heir        the new line that stands for one which a save took out
fix         a record that corrects earlier readings, or joins what was added apart
hold        a record of a write that waits for a person, whose answer is a verdict
run         consecutive lines that one write added
slot        one place of one line. A line has several once it was moved, or recorded twice
weave       every slot that a file ever had. Its resolution says which are shown, and in what order
winners     the writes and deletions of a whole file that nothing has replaced. Two different ones are a conflict
"""
