export const queue = { type: 'sqlite', path: 'queue.db', name: 'orders' };
export const shopPath = 'shop.db';
