def pick(mask, place):
    choices = mask.nonzero()[0]
    return int(choices[place % len(choices)])
