"""Repeated and rival facts. They are looked for only when someone runs `review`.

fact        one line of a note that says something lasting
title       what a line stands under: its folders, its file's name, its headings and its parent bullets
wording     a fact's words, without their case, punctuation and emphasis. Facts with one wording repeat each other
claim       a fact cut in two: a value, and the frame around it. Claims with one frame and two values are rivals
finding     the facts that repeat or rival one another
dismissal   a person's answer that all of a finding's lines are to stay
"""
