export const TRANSACTION_ID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;
export const RECEIPT_NUMBER = /^[A-Za-z0-9]{7,8}$/;
